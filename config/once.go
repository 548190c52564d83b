package config

import (
	"errors"

	"github.com/spf13/pflag"
)

// RefuseRepeats makes a second use of any flag that takes one value an error. It would replace the first in silence.
func RefuseRepeats(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if _, repeatable := flag.Value.(pflag.SliceValue); !repeatable && flag.NoOptDefVal == "" {
			flag.Value = once{flag.Value, flag}
		}
	})
}

type once struct {
	pflag.Value
	flag *pflag.Flag
}

func (o once) Set(text string) error {
	if o.flag.Changed {
		return errors.New("it takes one value, and was given twice")
	}
	return o.Value.Set(text)
}
