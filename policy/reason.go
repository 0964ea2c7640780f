package policy

// Reason is the stable code of a refusal. The same code appears on the block
// page, in the Sallyport-Reason header, in CDP errors, in the record and in metrics.
type Reason string

// The reason codes. `make docs` copies each comment to docs/reference/reasons.md.
const (
	// ReasonHostNotDeclared means that the host is not in the policy, or an `assets` host was opened as a page.
	// Next: Add it with `--read` or `--write`, or under `hosts`.
	ReasonHostNotDeclared Reason = "host_not_declared"
	// ReasonPortNotAllowed means that the host is declared for another port, or the port is Sallyport's own.
	// Next: Declare it as `https://HOST:PORT`. Sallyport's own stay closed.
	ReasonPortNotAllowed Reason = "port_not_allowed"
	// ReasonNotHTTPS means that plain HTTP is not declared for this host. Next: Declare it as `http://HOST:PORT`.
	ReasonNotHTTPS Reason = "not_https"
	// ReasonWriteOnReadHost means that a write went to a host that may only be read. Next: Use `hosts.write`, or `queries` if it only reads.
	ReasonWriteOnReadHost Reason = "write_on_read_host"
	// ReasonPrivateAddress means that the host's address is not public. Next: Add it to `upstream.allow_private`.
	ReasonPrivateAddress Reason = "private_address"
	// ReasonWebSocket means that a WebSocket or other upgrade is not allowed, or its socket had closed.
	// Next: List the host in `allow.websockets`.
	ReasonWebSocket Reason = "websocket"
	// ReasonDownload means that a download is not allowed, or could not be saved. Next: List the host in `allow.downloads`.
	ReasonDownload Reason = "download"
	// ReasonPopup means that a page opened a tab or window. Next: List its host in `allow.popups`.
	ReasonPopup Reason = "popup"
	// ReasonWorker means that a worker or frame could not be watched, so it did not run. Next: Reload the page.
	ReasonWorker Reason = "worker"
	// ReasonPrefetch means that the browser tried to load a page ahead of time. Next: Nothing. The page loads when opened.
	ReasonPrefetch Reason = "prefetch"
	// ReasonScheme means that the address has a scheme such as `file:` or `javascript:`. Next: Open a web address.
	ReasonScheme Reason = "scheme"
	// ReasonPermission means that the client granted a browser permission. Next: List the host in `allow.permissions`.
	ReasonPermission Reason = "permission"
	// ReasonUpload means that a file is outside the upload folders, or could not be copied. Next: List its folder in `allow.uploads`.
	ReasonUpload Reason = "upload"
	// ReasonCDPMethod means that a DevTools command is unknown, malformed or could bypass the gates. Next: Do without it.
	ReasonCDPMethod Reason = "cdp_method"
	// ReasonUnapprovedWrite means that a write had neither a rule nor an approval. Next: Add an `allow` rule.
	ReasonUnapprovedWrite Reason = "unapproved_write"
	// ReasonBackgroundWrite means that the browser sent a report or a link's ping. Next: Nothing, or add an `allow` rule.
	ReasonBackgroundWrite Reason = "background_write"
	// ReasonDryRun means that `--dry-run`, `--read-only` or `commits.mode: refuse` stopped a write. Next: Run without it.
	ReasonDryRun Reason = "dry_run"
	// ReasonDeclined means that a person or the reviewer said no. Next: Do not retry.
	ReasonDeclined Reason = "declined"
	// ReasonUnanswered means that nobody answered in time. Next: Approve and retry, or raise `commits.timeout` or `commits.hold`.
	ReasonUnanswered Reason = "unanswered"
	// ReasonPageChanged means that the page changed after it was read, hangs, or shows a rule's `unless_dialog`.
	// Next: Read it again, and retry.
	ReasonPageChanged Reason = "page_changed"
	// ReasonDeniedAction means that a `deny` rule matched. Next: Do not retry.
	ReasonDeniedAction Reason = "denied_action"
	// ReasonAmbiguousElement means that two controls match one rule, or the control could not be identified.
	// Next: Add `near` or `role` to the rule.
	ReasonAmbiguousElement Reason = "ambiguous_element"
	// ReasonUnmetRequirement means that a rule's `require` found an invalid field or a failed upload. Next: Correct the form.
	ReasonUnmetRequirement Reason = "unmet_requirement"
	// ReasonDuplicateWrite means that a write that was approved once came twice. Next: Nothing. The first was sent.
	ReasonDuplicateWrite Reason = "duplicate_write"
	// ReasonExfiltration means that an address or text that could carry private data to another host was not approved.
	// Next: Approve it, or group the hosts in `hosts.together`.
	ReasonExfiltration Reason = "exfiltration"
	// ReasonLimit means that a size, count or time limit was reached. Next: The message names it.
	ReasonLimit Reason = "limit"
	// ReasonHostMismatch means that a connection's CONNECT, TLS name and `Host` differ. Next: Correct the client.
	ReasonHostMismatch Reason = "host_mismatch"
	// ReasonBadRequest means that a request or tool call is malformed or ambiguous. Next: Correct it.
	ReasonBadRequest Reason = "bad_request"
	// ReasonNotRecorded means that the record could not be written, so nothing was sent. Next: Free space in the state folder.
	ReasonNotRecorded Reason = "not_recorded"
	// ReasonUpstream means that the site, its certificate or the page failed.
	// Next: Read the message. Trust a private authority with `upstream.ca_file`.
	ReasonUpstream Reason = "upstream_error"
	// ReasonNotAdmitted means that this client or person may not use the service. Next: Use a token, or an admitted group.
	ReasonNotAdmitted Reason = "not_admitted"
	// ReasonHostDenied means that the host is on a deny list, which outranks policies. Next: Change that list.
	ReasonHostDenied Reason = "host_denied"
	// ReasonPaused means that the run is or was paused. Next: Run `sallyport resume`, and retry.
	ReasonPaused Reason = "paused"
	// ReasonStopped means that a person stopped the run, or its policy or token was removed. Next: Start a new run.
	ReasonStopped Reason = "stopped"
	// ReasonOutOfMemory means that the browser ran out of memory, which ends the run. Next: Raise `limits.memory`.
	ReasonOutOfMemory Reason = "out_of_memory"
	// ReasonBrowserFailed means that the browser crashed or hung. Next: Start a new run.
	ReasonBrowserFailed Reason = "browser_failed"
	// ReasonDraining means that the service is stopping. Next: Retry once it is back.
	ReasonDraining Reason = "draining"
	// ReasonSelfApproval means that you started the run, and `commits.self_approval` is `false`. Next: Ask another approver.
	ReasonSelfApproval Reason = "self_approval"
	// ReasonOwnClient means that the command may come from the client of `sallyport mcp`. Next: Use the client's form, or another terminal.
	ReasonOwnClient Reason = "own_client"
	// ReasonTakenOver means that a person has or had control of the page. Next: After the hand-back, read the page again.
	ReasonTakenOver Reason = "taken_over"
	// ReasonStaleReference means that an MCP reference such as `e3` is out of date. Next: Call `browser_read`.
	ReasonStaleReference Reason = "stale_reference"
	// ReasonUnsupportedAction means that a computer-use action cannot be done in a page. Next: Use another action.
	ReasonUnsupportedAction Reason = "unsupported_action"
	// ReasonFlowMismatch means that a page differs from the remembered flow. Next: Take the steps one by one.
	ReasonFlowMismatch Reason = "flow_mismatch"
	// ReasonToolNotOffered means that the policy or token leaves this MCP tool out. Next: Change `mcp.tools`, or use an `author` token.
	ReasonToolNotOffered Reason = "tool_not_offered"
	// ReasonCanary means that `sallyport eval` stopped its test code, which would otherwise have left. Next: Tighten the policy.
	ReasonCanary Reason = "canary"
	// ReasonPersistedQuery means that a GraphQL query came as a hash. Next: Nothing. Its client sends the text next.
	ReasonPersistedQuery Reason = "persisted_query"
	// ReasonProxy means that the client asked for a proxy that is not the policy's.
	// Next: Set `upstream.proxy`, or `--client-cert` for Playwright's `clientCertificates`.
	ReasonProxy Reason = "proxy"
	// ReasonProfile means that the profile folder is in use or unreadable. Next: Close the other browser, or choose another folder.
	ReasonProfile Reason = "profile"
)

// Reasons lists every reason code.
func Reasons() []Reason {
	return []Reason{
		ReasonHostNotDeclared, ReasonPortNotAllowed, ReasonNotHTTPS, ReasonWriteOnReadHost,
		ReasonPrivateAddress, ReasonWebSocket, ReasonDownload, ReasonPopup, ReasonWorker,
		ReasonPrefetch, ReasonScheme, ReasonPermission, ReasonUpload, ReasonCDPMethod,
		ReasonUnapprovedWrite, ReasonBackgroundWrite, ReasonDryRun, ReasonDeclined,
		ReasonUnanswered, ReasonPageChanged, ReasonDeniedAction, ReasonAmbiguousElement,
		ReasonUnmetRequirement, ReasonDuplicateWrite,
		ReasonExfiltration, ReasonLimit, ReasonHostMismatch, ReasonBadRequest,
		ReasonNotRecorded, ReasonUpstream, ReasonNotAdmitted,
		ReasonHostDenied, ReasonPaused, ReasonStopped, ReasonOutOfMemory, ReasonBrowserFailed, ReasonDraining,
		ReasonSelfApproval, ReasonOwnClient, ReasonTakenOver,
		ReasonStaleReference, ReasonUnsupportedAction, ReasonFlowMismatch, ReasonToolNotOffered, ReasonCanary,
		ReasonPersistedQuery, ReasonProxy, ReasonProfile,
	}
}
