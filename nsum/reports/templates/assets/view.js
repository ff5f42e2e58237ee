// The reader's view is kept in the URL's fragment and nowhere else. Controls change the URL, and everything
// that shows a part of the view is redrawn from it, so reload, Back and a copied link all agree.
const followers = [];
const currentView = () => new URLSearchParams(location.hash.slice(1));

function refresh() {
  const view = currentView();
  for (const follower of followers) follower(view);
}

const headings = [...document.querySelectorAll("h2")];
const sectionInView = () => headings.findLast((heading) => heading.getBoundingClientRect().top < innerHeight / 2)?.id ?? null;

// A null value is removed. A step is a change that Back undoes by itself, and a link opens at its section.
function changeView(values, { step = true } = {}) {
  const view = currentView();
  for (const [name, value] of Object.entries(step ? { at: sectionInView(), ...values } : values)) {
    if (value === null) view.delete(name);
    else view.set(name, value);
  }
  const address = new URL(location.href);
  address.hash = view;
  if (String(view) !== String(currentView())) history[step ? "pushState" : "replaceState"](null, "", address);
  refresh();
}

addEventListener("hashchange", refresh);
addEventListener("popstate", refresh);

// Users' text only ever becomes text nodes and attribute values, never markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat());
  return node;
}

const slug = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 80);

// A toggle event could come after the reader's next step, and Back would then close what they had opened.
const folds = [...document.querySelectorAll("details")].map((details, place) => [`open${place + 1}`, details]);
const foldWatcher = new MutationObserver(() => {
  changeView(Object.fromEntries(folds.map(([key, details]) => [key, details.open ? "yes" : null])), { step: false });
});
for (const [key, details] of folds) {
  foldWatcher.observe(details, { attributeFilter: ["open"] });
  followers.push((view) => details.toggleAttribute("open", view.has(key)));
}

// A link to a section adds to the view, where a plain anchor would replace it.
const scrollToSection = () => document.getElementById(currentView().get("at"))?.scrollIntoView();
for (const heading of headings) {
  heading.id ||= slug(heading.textContent);
  heading.tabIndex = -1;
  const link = element("a", {}, heading.textContent);
  link.onclick = (event) => {
    event.preventDefault();
    changeView({ at: heading.id });
    heading.focus();
    scrollToSection();
  };
  followers.push((view) => {
    link.href = `#${new URLSearchParams({ ...Object.fromEntries(view), at: heading.id })}`;
  });
  document.querySelector("nav").append(link);
}
