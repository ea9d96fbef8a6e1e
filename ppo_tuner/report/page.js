// A click on a column's heading sorts its table, and a second one reverses it. Empty cells go last.
for (const table of document.querySelectorAll("table.listing")) {
  const headings = [...table.tHead.rows[table.tHead.rows.length - 1].cells];
  const texts = new Intl.Collator(undefined, { numeric: true });
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const each of headings) each.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const key = ({ cells }) => cells[column].dataset.value ?? cells[column].textContent;
      const order = (a, b) => {
        if (!a || !b) return !a - !b;
        return sign * (isNaN(a) || isNaN(b) ? isNaN(a) - isNaN(b) || texts.compare(a, b) : a - b);
      };
      const body = table.tBodies[0];
      body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
    });
  });
}
