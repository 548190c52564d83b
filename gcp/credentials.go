package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	iamcredentials "google.golang.org/api/iamcredentials/v1"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
)

// Without the email scope, a cluster's RBAC sees a service account's number, and bindings by email miss.
var scopes = []string{"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"}

const tokenTimeout = 30 * time.Second

// Credentials says who fleetaudit is. The zero value means Application Default Credentials.
type Credentials struct {
	AccessToken string
	// Impersonate is the email of a service account to act as.
	Impersonate            string
	IAMCredentialsEndpoint string
}

// TokenSource returns tokens that renew themselves for as long as ctx lasts.
func (c Credentials) TokenSource(ctx context.Context) (oauth2.TokenSource, error) {
	own := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: c.AccessToken})
	if c.AccessToken == "" {
		var err error
		if own, err = defaultTokens(ctx); err != nil {
			return nil, err
		}
	}
	if c.Impersonate == "" {
		return own, nil
	}
	transport := call.Transport{
		Base: call.Network(nil), Tokens: own, Quota: true, Timeout: tokenTimeout, Backoff: time.Second, UserAgent: "fleetaudit",
	}
	service, err := iamcredentials.NewService(ctx, clientOptions(transport, c.IAMCredentialsEndpoint, "/")...)
	if err != nil {
		return nil, err
	}
	return oauth2.ReuseTokenSourceWithExpiry(nil, impersonation{ctx, service, c.Impersonate}, time.Minute), nil
}

// defaultTokens finds Application Default Credentials, and their quota project where Google's own clients do.
func defaultTokens(ctx context.Context) (oauth2.TokenSource, error) {
	found, err := google.FindDefaultCredentials(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: tokenTimeout}), scopes...)
	if err != nil {
		return nil, err
	}
	var file struct {
		QuotaProject string `json:"quota_project_id"`
	}
	_ = json.Unmarshal(found.JSON, &file) // On Google Cloud there is no file.
	return withQuota{found.TokenSource, cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), file.QuotaProject)}, nil
}

type withQuota struct {
	tokens  oauth2.TokenSource
	project string
}

func (q withQuota) Token() (*oauth2.Token, error) {
	token, err := q.tokens.Token()
	if err != nil {
		return nil, err
	}
	return token.WithExtra(map[string]any{call.QuotaProject: q.project}), nil
}

type impersonation struct {
	ctx     context.Context
	service *iamcredentials.Service
	account string
}

func (i impersonation) Token() (*oauth2.Token, error) {
	request := &iamcredentials.GenerateAccessTokenRequest{Scope: scopes}
	reply, err := i.service.Projects.ServiceAccounts.GenerateAccessToken("projects/-/serviceAccounts/"+i.account, request).Context(i.ctx).Do()
	if err != nil {
		return nil, need{"iam.serviceAccounts.getAccessToken", "serviceAccounts/" + i.account}.explain(i.ctx, err)
	}
	expiry, err := time.Parse(time.RFC3339, reply.ExpireTime)
	return &oauth2.Token{AccessToken: reply.AccessToken, Expiry: expiry}, err
}
