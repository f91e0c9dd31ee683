// Review: keyboard shortcuts, the selection, a look at a change from the list, and a queue that keeps itself current.
if (document.querySelector("dialog.shortcuts")) {
  const one = (selector, root = document) => root?.querySelector(selector);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const boxOf = (item) => one('[name="item"]:enabled', item ?? null);
  const boxes = () => all('[name="item"]:enabled');
  const focused = () => document.activeElement.closest("[data-item]");
  const focus = (item) => {
    (item?.matches("[tabindex]") ? item : one("[data-open]", item ?? null))?.focus({ preventScroll: true });
    item?.scrollIntoView({ block: item.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
  };
  const load = async (url) => {
    const response = await fetch(url, { redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    return response.text();
  };
  const loadPage = async (url) => new DOMParser().parseFromString(await load(url), "text/html");

  const dialog = one("dialog.shortcuts");
  const shortcuts = one("input", dialog);
  try {
    shortcuts.checked = localStorage.getItem("shortcuts") !== "off";
    shortcuts.addEventListener("change", () => localStorage.setItem("shortcuts", shortcuts.checked ? "on" : "off"));
  } catch {
    // With storage blocked, the choice lasts for this page.
  }
  one("[data-shortcuts]").hidden = false;
  one("[data-shortcuts]").addEventListener("click", () => dialog.showModal());

  const selectAll = one("[data-select-all]");
  const allSelected = () => boxes().length > 0 && boxes().every((box) => box.checked);
  const countSelected = () => {
    if (!selectAll) return;
    const count = boxes().filter((box) => box.checked).length;
    one("[data-selected]").textContent = count ? `${count} selected` : "";
    selectAll.textContent = allSelected() ? "Select none" : "Select all";
  };
  selectAll?.addEventListener("click", (event) => {
    event.preventDefault();
    const ticked = !allSelected();
    for (const box of boxes()) box.checked = ticked;
    countSelected();
  });
  document.addEventListener("change", countSelected);
  countSelected();

  const peek = async (item) => {
    const link = one(".request-what > [data-open]", item);
    if (!link) return;
    const button = one("[data-peek]", item);
    button?.setAttribute("aria-expanded", !one("[data-change]", item));
    if (one("[data-change]", item)) return one("[data-change]", item).remove();
    const change = one("[data-change]", await loadPage(link.href).catch(() => null));
    if (!change) return link.click();
    if (one("[data-change]", item)) return;
    item.append(change);
    // What is approved is the version now on show.
    if (boxOf(item)) boxOf(item).value = change.dataset.change;
    if (document.activeElement !== button) focus(item);
  };

  document.addEventListener("click", (event) => {
    if (event.target.closest("[data-peek]")) peek(event.target.closest("[data-item]"));
    // The second half of a double click may land on the next Request, which nobody has read.
    if (event.detail > 1 && event.target.closest(".decision-bar button, .unverified-record button")) event.preventDefault();
  });

  const move = (step) => {
    const items = all("[data-item]");
    focus(focused() ? items[items.indexOf(focused()) + step] : items[0]);
  };

  // press works the control that a key names. With nothing selected, a decision is about the item in focus.
  let selectedForNote;
  const press = (key) => {
    const control = one(`[data-key="${CSS.escape(key)}"]`);
    if (control?.closest(".selection") && !boxes().some((box) => box.checked)) {
      if (!boxOf(focused())) return;
      selectedForNote = focused();
      boxOf(selectedForNote).click();
    }
    if (control?.matches("input, [data-deliberate]")) control.focus();
    else control?.click();
  };

  const listKeys = {
    j: () => move(1),
    k: () => move(-1),
    o: () => one("[data-open]", focused())?.click(),
    p: () => peek(focused()),
    x: () => boxOf(focused())?.click(),
    X: () => selectAll?.click(),
  };

  const typing = (event) => {
    if (event.key === "Enter" && event.target.matches('[name="note"]')) {
      event.preventDefault();
      event.target.nextElementSibling.click();
    } else if (event.key === "Escape") {
      event.target.blur();
      if (selectedForNote) boxOf(selectedForNote).click();
      focus(selectedForNote);
      selectedForNote = undefined;
    }
  };

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || dialog.open) return;
    if (event.target.matches('input:not([type="checkbox"]), textarea, select')) return typing(event);
    const onList = one("[data-item]") && Object.hasOwn(listKeys, event.key);
    if (!shortcuts.checked || !(onList || one(`[data-key="${CSS.escape(event.key)}"]`))) return;
    event.preventDefault();
    // A key that is held down must not decide the Requests that follow, unread.
    if (event.repeat && !(onList && "jk".includes(event.key))) return;
    if (onList) listKeys[event.key]();
    else press(event.key);
  });

  const returnedTo = location.hash && document.getElementById(location.hash.slice(1));
  if (returnedTo?.matches?.("[data-item]")) focus(returnedTo);

  const queue = one("[data-pulse]");
  const refresh = async () => {
    if (document.hidden || (await load(queue.dataset.pulseUrl)) === queue.dataset.pulse) return;
    const page = await loadPage(queue.dataset.listUrl);
    const active = document.activeElement;
    let arrived = 0;
    // A row that is on show stays as it is, with its tick and the digest that goes with it.
    for (const item of all("[data-item]", page)) {
      const shown = document.getElementById(item.id);
      if (shown) item.replaceWith(shown);
      else arrived++;
    }
    for (const part of ['[data-live="tabs"]', '[data-live="list"]', ".top .nav"]) one(part).replaceWith(one(part, page));
    (active.isConnected ? active : all("a").find((link) => link.href === active.href))?.focus({ preventScroll: true });
    queue.dataset.pulse = one("[data-pulse]", page).dataset.pulse;
    one("[data-news]").textContent = arrived ? `${arrived} new in the queue` : "";
    countSelected();
  };
  const keepCurrent = () => refresh().catch(() => {}).finally(() => setTimeout(keepCurrent, 3000));
  if (queue) setTimeout(keepCurrent, 3000);
}
