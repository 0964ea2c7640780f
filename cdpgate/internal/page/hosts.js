/* exported listed */

/**
 * Whether an address is on a policy's host list. The gates decide; this only spares an attempt.
 * @param {string[]} hosts names, or "*." patterns
 * @param {URL} url
 */
function listed(hosts, url) {
  const name = url.host.replace(/\.$/, "");
  return hosts.some((host) => (host.startsWith("*.") ? name.endsWith(host.slice(1)) : name === host));
}
