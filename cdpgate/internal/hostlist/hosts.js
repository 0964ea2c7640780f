/* exported listed */

/**
 * Whether an address is on a policy's host list. The gates decide; this only spares an attempt.
 * @param {string[]} hosts names or "*." patterns, each perhaps with a port and a scheme
 * @param {URL} url
 */
function listed(hosts, url) {
  const name = url.hostname.replace(/\.$/, "");
  const scheme = url.protocol.replace("ws", "http");
  return hosts.some((entry) => {
    const [, itsScheme, itsName, itsPort] = /^(?:(https?:)\/\/)?(.*?)(?::(\d+))?$/.exec(entry) ?? [];
    const everyPort = !itsScheme && !itsPort;
    const named = itsName.startsWith("*.") ? name.endsWith(itsName.slice(1)) : name === itsName;
    return named && (everyPort || (scheme === (itsScheme ?? "https:") && url.port === (itsPort ?? "")));
  });
}
