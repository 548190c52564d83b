package call

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
)

// Refusal is a reply that is no success.
type Refusal struct {
	Status  int
	Message string
	// Kubernetes is set when an API server itself answered, and not something in front of it.
	Kubernetes bool
	// Service and Consumer name the API that is disabled, and the project in which it is.
	Service, Consumer string
	// Permission is the one that is missing, if the reply says.
	Permission string
	RetryAfter int
	reasons    []string
}

func (r *Refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", r.Status, r.Message), ": ")
}

// HasStatus reports whether an error is a refusal with this status.
func HasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status == status
}

// RateLimited covers Compute Engine too, which says so with a 403.
func (r *Refusal) RateLimited() bool {
	return r.Status == http.StatusTooManyRequests || r.because("rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED")
}

// Disabled reports whether the API is switched off.
func (r *Refusal) Disabled() bool {
	return r.because("accessNotConfigured", "SERVICE_DISABLED") && r.Lasting() == ""
}

// Perimeter reports whether VPC Service Controls refused the request.
func (r *Refusal) Perimeter() bool {
	return r.because("vpcServiceControls", "SECURITY_POLICY_VIOLATED") || strings.Contains(r.Message, "vpcServiceControlsUniqueIdentifier")
}

// lasting holds the remedies for refusals that neither time nor a permission ends, by reason.
var lasting = map[string]string{
	"BILLING_DISABLED":                "Link a billing account to the project, or leave the project out with exclude.projects.",
	"CONSUMER_SUSPENDED":              "The project is suspended: appeal in the console, or leave it out with exclude.projects.",
	"CONSUMER_INVALID":                "Check the project's name, and that it still exists.",
	"ACCESS_TOKEN_SCOPE_INSUFFICIENT": "Use credentials that have the cloud-platform scope.",
	"USER_PROJECT_DENIED": "Choose a quota project on which you have serviceusage.services.use: " +
		"gcloud auth application-default set-quota-project PROJECT",
}

// Lasting returns the remedy for such a refusal, and "" for any other.
func (r *Refusal) Lasting() string {
	for _, reason := range r.reasons {
		if remedy, ok := lasting[reason]; ok {
			return remedy
		}
	}
	return ""
}

// Denied reports whether a permission is missing.
func (r *Refusal) Denied() bool {
	return r.Status == http.StatusForbidden && r.Lasting() == "" && !r.RateLimited() && !r.Disabled() && !r.Perimeter()
}

func (r *Refusal) because(reasons ...string) bool {
	return slices.ContainsFunc(r.reasons, func(reason string) bool { return slices.Contains(reasons, reason) })
}

// errorBody is both Kubernetes' Status and the error of a Google API.
type errorBody struct {
	Kind, Message string
	Error         struct {
		Message         string
		Errors, Details []struct {
			Reason   string
			Metadata struct{ Service, Consumer, Permission string }
		}
	}
}

var (
	disabledIn       = regexp.MustCompile(`has not been used in project (\S+)`)
	deniedPermission = regexp.MustCompile(`Permission '([\w.]+)' denied`)
)

func newRefusal(response *http.Response, body []byte) *Refusal {
	var parsed errorBody
	if json.Unmarshal(body, &parsed) != nil && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		parsed.Message = string(body)
	}
	if status := protobufStatus(body); status != nil {
		parsed.Kind, parsed.Message = "Status", status.Message
	}
	message := cmp.Or(parsed.Error.Message, parsed.Message)
	if response.Request != nil {
		if _, token, _ := strings.Cut(response.Request.Header.Get("Authorization"), " "); token != "" {
			message = strings.ReplaceAll(message, token, "[token]")
		}
	}
	r := &Refusal{
		Status: response.StatusCode, Kubernetes: parsed.Kind == "Status", Message: fmt.Sprintf("%.400s", strings.Join(strings.Fields(message), " ")),
	}
	r.RetryAfter, _ = strconv.Atoi(response.Header.Get("Retry-After"))
	for _, detail := range slices.Concat(parsed.Error.Errors, parsed.Error.Details) {
		r.reasons = append(r.reasons, detail.Reason)
		r.Service, r.Permission = cmp.Or(r.Service, detail.Metadata.Service), cmp.Or(r.Permission, detail.Metadata.Permission)
		r.Consumer = cmp.Or(r.Consumer, strings.TrimPrefix(detail.Metadata.Consumer, "projects/"))
	}
	r.Consumer, r.Permission = cmp.Or(r.Consumer, captured(disabledIn, message)), cmp.Or(r.Permission, captured(deniedPermission, message))
	return r
}

func captured(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// protobufStatus reads the error of an API server that was asked for protobuf.
func protobufStatus(body []byte) *metav1.Status {
	status := &metav1.Status{}
	types := runtime.NewScheme()
	if _, _, err := protobuf.NewSerializer(types, types).Decode(body, nil, status); err != nil {
		return nil
	}
	return status
}
