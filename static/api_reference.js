const place = document.getElementById("reference");

// With no validator, the page asks nothing of another site.
SwaggerUIBundle({ domNode: place, url: place.dataset.schema, validatorUrl: null });
