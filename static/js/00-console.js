// Conveniences only: every page works without them. The script is a module, and each file keeps to a block of its own.
{
  const openMenus = () => document.querySelectorAll("details.menu[open]");

  for (const type of ["click", "focusin"]) {
    document.addEventListener(type, (event) => {
      if (type === "focusin" && event.target.matches("main")) return;
      for (const menu of openMenus()) menu.open = menu.contains(event.target);
    });
  }

  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    for (const menu of openMenus()) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  });

  for (const button of document.querySelectorAll("[data-copy]")) {
    const text = button.closest(".copy").querySelector("pre");
    const label = button.querySelector("[aria-live]");
    button.hidden = false;
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(text.textContent);
        label.textContent = "Copied";
      } catch {
        // Browsers keep the clipboard from pages that are not on https or localhost.
        getSelection().selectAllChildren(text);
        label.textContent = "Selected";
      }
      setTimeout(() => (label.textContent = "Copy"), 2000);
    });
  }

  for (const time of document.querySelectorAll("time[datetime][title]")) {
    time.title = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  }

  document.querySelector(".error-summary")?.focus();
}
