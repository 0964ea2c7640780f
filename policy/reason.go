package policy

// Reason is the stable code of a refusal. The same code appears on the block
// page, in the Sallyport-Reason header, in CDP errors, in the record and in metrics.
type Reason string

// The reason codes. docs/policy.md explains each.
const (
	ReasonHostNotDeclared   Reason = "host_not_declared"
	ReasonPortNotAllowed    Reason = "port_not_allowed"
	ReasonNotHTTPS          Reason = "not_https"
	ReasonWriteOnReadHost   Reason = "write_on_read_host"
	ReasonPrivateAddress    Reason = "private_address"
	ReasonWebSocket         Reason = "websocket"
	ReasonDownload          Reason = "download"
	ReasonPopup             Reason = "popup"
	ReasonWorker            Reason = "worker"
	ReasonPrefetch          Reason = "prefetch"
	ReasonScheme            Reason = "scheme"
	ReasonPermission        Reason = "permission"
	ReasonUpload            Reason = "upload"
	ReasonCDPMethod         Reason = "cdp_method"
	ReasonUnapprovedWrite   Reason = "unapproved_write"
	ReasonBackgroundWrite   Reason = "background_write"
	ReasonDryRun            Reason = "dry_run"
	ReasonDeclined          Reason = "declined"
	ReasonUnanswered        Reason = "unanswered"
	ReasonPageChanged       Reason = "page_changed"
	ReasonDeniedAction      Reason = "denied_action"
	ReasonAmbiguousElement  Reason = "ambiguous_element"
	ReasonUnmetRequirement  Reason = "unmet_requirement"
	ReasonDuplicateWrite    Reason = "duplicate_write"
	ReasonExfiltration      Reason = "exfiltration"
	ReasonLimit             Reason = "limit"
	ReasonHostMismatch      Reason = "host_mismatch"
	ReasonBadRequest        Reason = "bad_request"
	ReasonNotRecorded       Reason = "not_recorded"
	ReasonUpstream          Reason = "upstream_error"
	ReasonNotAdmitted       Reason = "not_admitted"
	ReasonHostDenied        Reason = "host_denied"
	ReasonPaused            Reason = "paused"
	ReasonStopped           Reason = "stopped"
	ReasonOutOfMemory       Reason = "out_of_memory"
	ReasonBrowserFailed     Reason = "browser_failed"
	ReasonDraining          Reason = "draining"
	ReasonSelfApproval      Reason = "self_approval"
	ReasonOwnClient         Reason = "own_client"
	ReasonTakenOver         Reason = "taken_over"
	ReasonStaleReference    Reason = "stale_reference"
	ReasonUnsupportedAction Reason = "unsupported_action"
	ReasonFlowMismatch      Reason = "flow_mismatch"
	ReasonToolNotOffered    Reason = "tool_not_offered"
	ReasonCanary            Reason = "canary"
	ReasonPersistedQuery    Reason = "persisted_query"
	ReasonProxy             Reason = "proxy"
	ReasonProfile           Reason = "profile"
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
