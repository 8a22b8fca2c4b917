// htmx leaves the page as it is when a request fails. Say so, or a vote would seem to have been sent.
const showTrouble = (visible) => () => {
  document.getElementById("trouble").hidden = !visible;
};
document.addEventListener("htmx:sendError", showTrouble(true));
document.addEventListener("htmx:responseError", showTrouble(true));
document.addEventListener("htmx:afterSwap", showTrouble(false));
