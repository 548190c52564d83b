package double

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const jsonType = "application/json"

// googleError is the body of an error. Compute Engine adds the older list of errors to it.
type googleError struct {
	Code    int           `json:"code"`
	Message string        `json:"message"`
	Errors  []legacyError `json:"errors,omitempty"`
	Status  string        `json:"status,omitempty"`
	Details []errorInfo   `json:"details,omitempty"`
}

type legacyError struct {
	Message string `json:"message"`
	Domain  string `json:"domain"`
	Reason  string `json:"reason"`
}

type errorInfo struct {
	Type     string            `json:"@type"`
	Reason   string            `json:"reason"`
	Domain   string            `json:"domain"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// statusNames holds what each API calls an HTTP status.
var statusNames = map[int]struct {
	google, compute string
	kubernetes      metav1.StatusReason
}{
	http.StatusBadRequest:          {"INVALID_ARGUMENT", "invalid", metav1.StatusReasonBadRequest},
	http.StatusUnauthorized:        {"UNAUTHENTICATED", "authError", metav1.StatusReasonUnauthorized},
	http.StatusForbidden:           {"PERMISSION_DENIED", "forbidden", metav1.StatusReasonForbidden},
	http.StatusNotFound:            {"NOT_FOUND", "notFound", metav1.StatusReasonNotFound},
	http.StatusNotAcceptable:       {kubernetes: metav1.StatusReasonNotAcceptable},
	http.StatusGone:                {kubernetes: metav1.StatusReasonExpired},
	http.StatusTooManyRequests:     {"RESOURCE_EXHAUSTED", "rateLimitExceeded", metav1.StatusReasonTooManyRequests},
	http.StatusInternalServerError: {"INTERNAL", "backendError", metav1.StatusReasonInternalError},
	http.StatusServiceUnavailable:  {"UNAVAILABLE", "backendError", metav1.StatusReasonServiceUnavailable},
}

func jsonReply(status int, value any) reply {
	body, err := json.Marshal(value)
	if err != nil {
		return reply{status: http.StatusInternalServerError, contentType: "text/plain", body: []byte(err.Error())}
	}
	return reply{status: status, contentType: jsonType, body: body}
}

// fail answers in the form of the API that was called.
func (c *call) fail(status int, message string) reply {
	if c.API != Kubernetes {
		return c.googleFailure(status, message, "", nil)
	}
	return jsonReply(status, &metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure,
		Code:     int32(status),
		Reason:   statusNames[status].kubernetes,
		Message:  message,
	})
}

func (c *call) googleFailure(status int, message, usageReason string, info *errorInfo) reply {
	failure := googleError{Code: status, Message: message, Status: statusNames[status].google}
	if c.API == Compute {
		failure.Errors = []legacyError{{Message: message, Domain: "global", Reason: statusNames[status].compute}}
		if usageReason != "" {
			failure.Errors[0].Domain, failure.Errors[0].Reason = "usageLimits", usageReason
		}
	}
	if info != nil {
		info.Type, info.Domain = "type.googleapis.com/google.rpc.ErrorInfo", cmp.Or(info.Domain, "googleapis.com")
		failure.Details = []errorInfo{*info}
	} else if c.API == Compute {
		failure.Status = ""
	}
	return jsonReply(status, map[string]googleError{"error": failure})
}

func (c *call) unauthenticated() reply {
	if c.service() == Kubernetes {
		return c.fail(http.StatusUnauthorized, "Unauthorized")
	}
	return c.googleFailure(http.StatusUnauthorized, "Request had invalid authentication credentials. "+
		"Expected OAuth 2 access token, login cookie or other valid authentication credential.", "", nil)
}

func (c *call) tooManyRequests() reply {
	out := c.fail(http.StatusTooManyRequests, "Too many requests, please try again later.")
	out.retryAfter = true
	return out
}

func (c *call) rateLimited() reply {
	message := fmt.Sprintf("Quota exceeded for quota metric 'Read requests' and limit 'Read requests per minute' "+
		"of service 'compute.googleapis.com' for consumer 'project_number:%s'.", c.projectNumber())
	return c.googleFailure(http.StatusForbidden, message, "rateLimitExceeded", c.serviceInfo("RATE_LIMIT_EXCEEDED"))
}

func (c *call) disabled() reply {
	title := map[string]string{
		Container: "Kubernetes Engine", Compute: "Compute Engine", ResourceManager: "Cloud Resource Manager",
		IAM: "Identity and Access Management (IAM)", IAMCredentials: "IAM Service Account Credentials", ConnectGateway: "Connect Gateway",
	}[c.service()]
	message := fmt.Sprintf("%s API has not been used in project %s before or it is disabled. Enable it by visiting "+
		"https://console.developers.google.com/apis/api/%s.googleapis.com/overview?project=%[2]s then retry.", title, c.Project, c.service())
	return c.googleFailure(http.StatusForbidden, message, "accessNotConfigured", c.serviceInfo("SERVICE_DISABLED"))
}

func (c *call) serviceControls() reply {
	const id = "q7Zl3xv0Hn2mPBtKc9ReWdYaUs5fJg"
	info := c.serviceInfo("SECURITY_POLICY_VIOLATED")
	info.Metadata["uid"] = id
	return c.googleFailure(http.StatusForbidden, "Request is prohibited by organization's policy. vpcServiceControlsUniqueIdentifier: "+id, "", info)
}

func (c *call) serviceInfo(reason string) *errorInfo {
	return &errorInfo{Reason: reason, Metadata: map[string]string{
		"consumer": "projects/" + c.projectNumber(),
		"service":  c.service() + ".googleapis.com",
	}}
}

func (c *call) projectNumber() string {
	if project := c.google.project(c.Project); project != nil {
		return project.Number()
	}
	return c.Project
}

func (c *call) denied() reply {
	switch c.API {
	case Kubernetes:
		target, _ := parseTarget(c.Path)
		scope := "at the cluster scope"
		if target.namespace != "" {
			scope = fmt.Sprintf("in the namespace %q", target.namespace)
		}
		return c.fail(http.StatusForbidden, fmt.Sprintf("%s is forbidden: User %q cannot %s resource %[1]q in API group %[4]q %s: requires one of [%q] permission(s).",
			target.resource, cmp.Or(c.Caller, "auditor@example.com"), target.verb(), target.version.Group, scope, c.Permission))
	case Compute:
		return c.fail(http.StatusForbidden, fmt.Sprintf("Required '%s' permission for 'projects/%s'", c.Permission, c.Project))
	case Container:
		return c.fail(http.StatusForbidden, fmt.Sprintf("Required %q permission(s) for %q.", c.Permission, "projects/"+c.Project))
	}
	return c.deniedByGoogle(c.Permission)
}

func (c *call) deniedByGoogle(permission string) reply {
	resource := c.Project
	if !strings.Contains(resource, "/") {
		resource = "projects/" + resource
	}
	return c.googleFailure(http.StatusForbidden, fmt.Sprintf("Permission '%s' denied on resource '%s' (or it may not exist).", permission, resource), "",
		&errorInfo{Reason: "IAM_PERMISSION_DENIED", Domain: c.service() + ".googleapis.com", Metadata: map[string]string{"permission": permission}})
}
