// The one Streamlit component. It is sent inline, so it only fetches the real modules.

export default function ({ data, parentElement }) {
  const address = new URL(`${data.assets}/mount.js`, document.baseURI).href;
  const mounting = import(address);
  mounting.then(({ mount }) => mount(parentElement, data.content));
  return () => mounting.then(({ unmount }) => unmount(parentElement));
}
