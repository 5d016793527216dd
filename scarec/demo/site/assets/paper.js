// The checkbox stands in for a consent banner. The page remembers the answer and tells the widget on every load.
const consent = document.getElementById("consent");
const tell = () => (window.scarec ||= []).push({ consent: consent.checked });
consent.checked = localStorage.getItem("consent") === "yes";
consent.onchange = () => {
  localStorage.setItem("consent", consent.checked ? "yes" : "no");
  tell();
};
tell();

// `scarec demo` hands the console's key over in the address's fragment, which no server sees.
if (location.hash.startsWith("#key=")) {
  localStorage.setItem("console", location.hash);
  history.replaceState(null, "", location.pathname);
}
document.getElementById("console").hash = localStorage.getItem("console") ?? "";
