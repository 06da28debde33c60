// Stretches of shown text, marked without changing the page's elements.

/** The text of a node's exact blocks as one string, and a way from its offsets to a Range. */
export function textOf(root) {
  const pieces = [];
  let text = "";
  for (const block of root.querySelectorAll(".exact, .action-words")) {
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      pieces.push([text.length, walker.currentNode]);
      text += walker.currentNode.data;
    }
    text += "\n";
  }

  function place(offset) {
    const [start, node] = pieces.findLast(([first]) => first <= offset);
    return [node, Math.min(offset - start, node.length)];
  }

  function range(from, to) {
    const found = new Range();
    found.setStart(...place(from));
    found.setEnd(...place(to));
    return found;
  }
  return { text, range };
}

/** A pattern's source for the words as they are, with any white space between them. */
export function literal(words) {
  return words.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
}

/** The set of ranges that `::highlight(name)` paints. */
export function highlight(name, signal) {
  const ranges = window.Highlight ? new Highlight() : new Set();
  CSS.highlights?.set(name, ranges);
  signal.addEventListener("abort", () => ranges.clear());
  return ranges;
}

/** Opens whatever hides the range, and scrolls to it. */
export function reveal(range) {
  for (const end of [range.startContainer, range.endContainer]) {
    end.parentElement.closest(".folded[hidden]")?.previousSibling.click();
    end.parentElement.closest("details")?.setAttribute("open", "");
  }
  const message = range.startContainer.parentElement.closest(".message");
  message.parentElement.scrollToMessage(message);
  const main = document.querySelector("[data-testid=stMain]");
  main.scrollBy(0, range.getBoundingClientRect().top - innerHeight / 3);
}
