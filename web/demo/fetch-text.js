/** The text of a file of the demo, by its path from this folder. */
export async function fetchText(path) {
  const response = await fetch(new URL(path, import.meta.url));
  if (!response.ok) throw new Error(`${response.url} gave status ${response.status}.`);
  return response.text();
}
