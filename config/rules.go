package config

import (
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A rule returns a value in its one canonical spelling, or says what is wrong with it.
type rule func(string) (string, error)

// shaped takes text that matches the expression, and keeps its first group.
func shaped(expression, want string) rule {
	shape := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expression + `)$`) })
	return func(text string) (string, error) {
		match := shape().FindStringSubmatch(text)
		if match == nil {
			return "", fmt.Errorf("%s is not %s", quote(text), want)
		}
		return match[1], nil
	}
}

func lowered(next rule) rule {
	return func(text string) (string, error) { return next(strings.ToLower(text)) }
}

func oneOf(choices ...string) rule {
	return lowered(func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("%s is not one of %s", quote(text), strings.Join(choices, ", "))
		}
		return text, nil
	})
}

// projectShape allows for ids with a domain, such as example.com:shop.
const projectShape = `(?:[a-z0-9.-]+:)?[a-z0-9][a-z0-9-]*`

var (
	projectID      = lowered(shaped(`(?:projects/)?(`+projectShape+`)`, "a project id (patterns go in include.projects)"))
	folderID       = lowered(shaped(`(?:folders/)?([1-9][0-9]*)`, "a folder's number, such as 123456789012"))
	organizationID = lowered(shaped(`(?:organizations/)?([1-9][0-9]*)`, "an organization's number, such as 123456789012"))
	namespaceName  = lowered(shaped(`([a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?)`, "a namespace's name"))
	serviceAccount = lowered(shaped(`(?:serviceaccount:)?([a-z0-9._-]+@[a-z0-9.-]+)`, "a service account's email"))
	checkName      = lowered(shaped(`([a-z0-9-]+)`, "a check or a group of checks"))
	seriesName     = lowered(shaped(`([a-z][a-z0-9+-]*)`, "a machine series, such as n4"))
	machineType    = lowered(shaped(`([a-z][a-z0-9]*(?:-[a-z0-9]+)*)`, "a series such as n4, or a machine type"))
	regionName     = lowered(shaped(`([a-z]+-[a-z]+[0-9]+)`, "a region, such as europe-west4"))
	month          = shaped(`([0-9]{4}-(?:0[1-9]|1[0-2]))(?:-[0-9]{2}(?:T00:00:00Z)?)?`, "a month as YYYY-MM")
	diskType       = lowered(shaped(`((?:pd|hyperdisk)-[a-z0-9-]+)`, "a disk type, such as pd-ssd or hyperdisk-balanced"))
	taintKey       = shaped(`([\w./*-]+)(?:=[\w.-]*)?(?::\w+)?`, "a taint's key")
	runID          = shaped(`(\PC{1,128})`, "a run id: one line of up to 128 characters")
	shortCluster   = shaped(`([^\s/*?\[]+(?:/[^\s/*?\[]+/[^\s/*?\[]+)?)`, "NAME or PROJECT/LOCATION/NAME (patterns go in include.clusters)")
	projectPattern = lowered(pattern)
	route          = oneOf("dns", "public", "private", "gateway")

	clusterResource = regexp.MustCompile(`^projects/([^/]+)/(?:locations|zones)/([^/]+)/clusters/([^/]+)$`)
	datasetShape    = regexp.MustCompile(`^((?i)` + projectShape + `)[.:](\w+)$`)
	bucketShape     = regexp.MustCompile(`^(?i:gs)://([a-z0-9][a-z0-9._-]*(?:/.*)?)$`)
)

func clusterName(text string) (string, error) {
	return shortCluster(clusterResource.ReplaceAllString(text, "$1/$2/$3"))
}

func pattern(text string) (string, error) {
	if _, err := path.Match(text, ""); err != nil {
		return "", fmt.Errorf("%s is not a valid pattern; use *, ? and [a-z]", quote(text))
	}
	return text, nil
}

func clusterPattern(text string) (string, error) {
	if slashes := strings.Count(text, "/"); slashes != 0 && slashes != 2 {
		return "", fmt.Errorf("%s can match neither NAME nor PROJECT/LOCATION/NAME, as * stops at a slash", quote(text))
	}
	return pattern(text)
}

func selector(text string) (string, error) {
	if _, err := labels.Parse(text); err != nil {
		return "", fmt.Errorf("%s is not a label selector, such as team=payments", quote(text))
	}
	return text, nil
}

// waves takes LABEL=FIRST,SECOND. Google Cloud's labels are in lower case.
func waves(text string) (string, error) {
	key, list, _ := strings.Cut(strings.ToLower(text), "=")
	var values []string
	for value := range strings.SplitSeq(list, ",") {
		if value = strings.TrimSpace(value); value == "" || strings.Contains(value, "=") || slices.Contains(values, value) {
			return "", fmt.Errorf("%s is not a label with its values in order, each once, such as env=dev,prod", quote(text))
		}
		values = append(values, value)
	}
	key, err := labelKey(strings.TrimSpace(key))
	return key + "=" + strings.Join(values, ","), err
}

func address(text string) (string, error) {
	if _, err := mail.ParseAddress(text); err != nil {
		return "", fmt.Errorf("%s is not an email address", quote(text))
	}
	return text, nil
}

func support(text string) (string, error) {
	if yes, ok := booleans[strings.ToLower(text)]; ok && yes {
		return "yes", nil
	} else if ok {
		return "no", nil
	}
	return oneOf("yes", "no", "unknown")(text)
}

// day also takes midnight in UTC, which is how YAML tools rewrite a date.
func day(text string) (string, error) {
	date := strings.TrimSuffix(text, "T00:00:00Z")
	if _, err := time.Parse(time.DateOnly, date); err != nil {
		return "", fmt.Errorf("%s is not a date as YYYY-MM-DD", quote(text))
	}
	return date, nil
}

// dataset also takes PROJECT:DATASET, as the bq command prints it.
func dataset(text string) (string, error) {
	match := datasetShape.FindStringSubmatch(text)
	if match == nil {
		return "", fmt.Errorf("%s is not PROJECT.DATASET (a dataset's name has only letters, digits and underscores)", quote(text))
	}
	return strings.ToLower(match[1]) + "." + match[2], nil
}

func destination(text string) (string, error) {
	if match := bucketShape.FindStringSubmatch(text); match != nil {
		return "gs://" + match[1], nil
	}
	if strings.Contains(text, "://") || strings.HasPrefix(strings.ToLower(text), "gs:") {
		return "", fmt.Errorf("%s is neither a folder nor gs://BUCKET/PREFIX", quote(text))
	}
	return text, nil
}

func token(text string) (string, error) {
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "", errors.New("must be the token alone, on one line and without \"Bearer\"")
	}
	return text, nil
}

func endpoint(text string) (string, error) {
	u, ok := serverURL(text, "https", "http")
	if !ok || u.User != nil {
		return "", fmt.Errorf("%s is not a scheme and host alone, such as https://compute-psc.p.googleapis.com", quote(text))
	}
	if inClear(u) {
		return "", fmt.Errorf("%s would carry the access token in clear; use https", quote(text))
	}
	return u.Scheme + "://" + u.Host, nil
}

// inClear reports whether what is sent to the URL would leave this machine unencrypted.
func inClear(u *url.URL) bool {
	return u.Scheme == "http" && !strings.EqualFold(u.Hostname(), "localhost") && !net.ParseIP(u.Hostname()).IsLoopback()
}

func smtpURL(text string) (string, error) {
	if _, ok := serverURL(text, "smtp", "smtps"); !ok {
		return "", errors.New("must be smtp://HOST:587 or smtps://HOST:465, " +
			"with any USER:PASSWORD before the host percent-encoded (%2F for /, %23 for #, %3F for ?, %25 for %)")
	}
	return text, nil
}

// serverURL parses a URL that names a server and nothing on it. It drops the parser's error, which repeats the URL.
func serverURL(text string, schemes ...string) (*url.URL, bool) {
	u, err := url.Parse(text)
	if err != nil || !slices.Contains(schemes, u.Scheme) || u.Hostname() == "" || strings.ContainsAny(text, "?#") {
		return nil, false
	}
	if u.Port() != "" {
		if port, err := strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
			return nil, false
		}
	}
	return u, u.Path == "" || u.Path == "/"
}

// webhookURL does not repeat the text, which is a secret.
func webhookURL(text string) (string, error) {
	u, ok := webURL(text)
	if !ok || inClear(u) {
		return "", errors.New("must be the https:// address of a Slack or Google Chat webhook")
	}
	return text, nil
}

func link(text string) (string, error) {
	if _, ok := webURL(text); !ok {
		return "", fmt.Errorf("%s is not a web address, such as https://example.com/report.html", quote(text))
	}
	return text, nil
}

// webURL refuses the characters that would end a link in mail or chat.
func webURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && u.User == nil && !strings.ContainsAny(text, ` <>|"`)
}

func labelKey(text string) (string, error) {
	if len(validation.IsQualifiedName(text)) > 0 {
		return "", fmt.Errorf("%s is not a label's key, such as team", quote(text))
	}
	return text, nil
}
