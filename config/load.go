package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// defaults holds each default as a user would type it.
var defaults = map[string]string{
	"format":                  "text",
	"log_format":              "auto",
	"concurrency":             "16",
	"timeouts.request":        "60s",
	"timeouts.cluster":        "5m",
	"timeouts.run":            "0",
	"timeouts.backoff":        "1s",
	"connect.order":           "dns, public, private, gateway",
	"target.performance":      "measured",
	"history.gone_after_days": "14",
	"email.when":              "always",
	"task.count":              "1",
	"task.max_retries":        "3",
}

// cloudRun names the variables that Cloud Run sets. They fill a key that the user left unset.
var cloudRun = map[string]string{
	"run_id":       "CLOUD_RUN_EXECUTION",
	"task.index":   "CLOUD_RUN_TASK_INDEX",
	"task.count":   "CLOUD_RUN_TASK_COUNT",
	"task.attempt": "CLOUD_RUN_TASK_ATTEMPT",
}

// secretText matches a URL's password, a webhook or a Google token that was put under the wrong key.
var secretText = regexp.MustCompile(`(://)(?:.*@|(?:hooks\.slack|chat\.googleapis)\.com/[^\s"]*)|ya29\.[\w.-]+`)

// Load returns the settings from flags over the environment over the file, tidied
// and validated. Flags that AddFlags did not add are ignored. Every error is the
// user's to fix, and none holds a token or a password.
func Load(flags *pflag.FlagSet) (*Config, error) {
	c, err := load(flags)
	if err != nil {
		return nil, errors.New(secretText.ReplaceAllString(err.Error(), "$1…"))
	}
	return c, nil
}

// UsesKubeconfig reports whether one cluster is audited through a kubeconfig.
// With a Context alone, Kubeconfig is empty and stands for kubectl's default.
func (c *Config) UsesKubeconfig() bool { return c.Kubeconfig != "" || c.Context != "" }

// NamesProjects reports whether the scope has a project, a folder or an organization.
func (c *Config) NamesProjects() bool { return len(c.Projects)+len(c.Folders)+len(c.Organizations) > 0 }

func load(flags *pflag.FlagSet) (*Config, error) {
	if err := checkEnvironment(os.Environ()); err != nil {
		return nil, err
	}
	v, err := layers(flags)
	if err != nil {
		return nil, err
	}
	var c Config
	if err := v.Unmarshal(&c, viper.DecodeHook(convert)); err != nil {
		if cause, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
			return nil, fmt.Errorf("%s: %w", cause.Name(), cause.Unwrap())
		}
		return nil, err
	}
	return &c, c.settle()
}

// verbatim hides a list from viper, which would fold an entry's Name and name into one key, unseen.
type verbatim []any

func layers(flags *pflag.FlagSet) (*viper.Viper, error) {
	v := viper.New()
	for key, value := range defaults {
		v.SetDefault(key, value)
	}
	for key, variable := range cloudRun {
		if value := os.Getenv(variable); value != "" {
			v.SetDefault(key, value)
		}
	}
	if name := fileName(flags); name != "" {
		settings, err := readFile(name)
		if err != nil {
			return nil, fmt.Errorf("config file %s: %w", name, err)
		}
		for key, value := range settings {
			if list, ok := value.([]any); ok {
				settings[key] = verbatim(list)
			}
		}
		if err := v.MergeConfigMap(settings); err != nil {
			return nil, err
		}
	}
	for key := range keys {
		v.MustBindEnv(key, envName(key))
	}
	v.MustBindEnv("access_token", "GOOGLE_OAUTH_ACCESS_TOKEN")
	for _, flag := range keyFlags {
		if flags.Changed(flag.name) {
			if err := v.BindPFlag(flag.key, flags.Lookup(flag.name)); err != nil {
				return nil, err
			}
		}
	}
	return v, nil
}

func fileName(flags *pflag.FlagSet) string {
	if flags.Changed(configFlag) {
		return flags.Lookup(configFlag).Value.String()
	}
	return strings.TrimSpace(os.Getenv(envName(configFlag)))
}
