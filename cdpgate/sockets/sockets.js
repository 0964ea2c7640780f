/* exported guardSockets */
/* global listed */

/**
 * Makes a WebSocket to a host that is not allowed fail as a closed port would, and reports it.
 * This runs in the page's own world, so a page can get around it; the network gate then refuses.
 * @param {string[]} allowed hosts, or "*." patterns
 * @param {string} binding
 * @param {string} eventName
 */
function guardSockets(allowed, binding, eventName) {
  // Chromium refuses port 1 by itself, before any connection is tried.
  const nowhere = "wss://refused-by-sallyport.invalid:1/";
  const scope = /** @type {Record<string, any>} */ (globalThis);
  const { URL, CustomEvent } = globalThis;
  const dispatch = globalThis.dispatchEvent.bind(globalThis);

  // A worker has one world, so it gets the binding itself.
  const reportDirectly = scope[binding];
  delete scope[binding];

  /** @param {string} url */
  const report = (url) =>
    reportDirectly
      ? reportDirectly(JSON.stringify({ kind: "websocket", url, page: location.href }))
      : dispatch(new CustomEvent(eventName, { detail: url }));

  for (const name of ["WebSocket", "WebSocketStream"]) {
    const native = scope[name];
    if (!native) continue;
    scope[name] = native.prototype.constructor = new Proxy(native, {
      construct(target, args, newTarget) {
        let url;
        try {
          url = new URL(args[0], scope.document?.baseURI ?? location.href);
        } catch {
          return Reflect.construct(target, args, newTarget); // It throws its own error.
        }
        if (listed(allowed, url)) return Reflect.construct(target, args, newTarget);
        url.protocol = url.protocol.replace("http", "ws");
        report(url.href);
        const socket = Reflect.construct(target, [nowhere + url.host, ...args.slice(1)], newTarget);
        return Object.defineProperty(socket, "url", { value: url.href });
      },
    });
  }
}
