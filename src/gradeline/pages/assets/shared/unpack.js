import { $ } from "shared/dom.js";

/** Reads what `packing.py` put into an element, or a later part of it. */
export async function unpack(id, part = 0) {
  const binary = atob($(id).textContent.split(" ")[part]);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(json).json();
}
