const place = document.getElementById("reference");

// For screen readers: Swagger UI leaves its introduction outside any landmark, and goes from h1 to h3.
const outline = ({ React: { createElement: element, Fragment } }) => ({
  wrapComponents: {
    InfoContainer: (Info) => (props) =>
      element("section", { "aria-label": "Introduction" }, element(Info, props)),
    operations: (Calls) => (props) =>
      element(Fragment, null, element("h2", null, "Calls"), element(Calls, props)),
  },
});

// With no validator, the page asks nothing of another site.
SwaggerUIBundle({ domNode: place, url: place.dataset.schema, validatorUrl: null, plugins: [outline] });
