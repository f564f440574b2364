package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"capstan/cmd/capstan/job"
	"capstan/cmd/capstan/output"
	"capstan/scheduler/resource"
)

// checkedFlag is a flag whose text is checked as it is parsed, so that a bad value is wrong usage.
type checkedFlag struct {
	kind, text string
	set        func(string) error
}

func (f *checkedFlag) Type() string   { return f.kind }
func (f *checkedFlag) String() string { return f.text }
func (f *checkedFlag) Set(text string) error {
	f.text = text
	return f.set(text)
}

// checked makes a flag that parses into target. The default is text too; if it is empty, target is left alone.
func checked[T any](target *T, kind, initial string, parse func(string) (T, error)) pflag.Value {
	flag := &checkedFlag{kind: kind, set: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}
	if initial != "" {
		if err := flag.Set(initial); err != nil {
			panic(err)
		}
	}
	return flag
}

func memoryFlag(mb *int64, initial string) pflag.Value {
	return checked(mb, "size", initial, func(text string) (int64, error) {
		size, err := resource.ParseMemory(text)
		if err == nil && size == 0 {
			err = errors.New("it must be above 0")
		}
		return size, err
	})
}

func countFlag[T int | int64 | uint32 | uint64](count *T, initial string, least, most T) pflag.Value {
	return checked(count, "int", initial, func(text string) (T, error) { return parseCount(text, least, most) })
}

func parseCount[T int | int64 | uint32 | uint64](text string, least, most T) (T, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < int64(least) || n > int64(most) {
		return 0, fmt.Errorf("write a whole number from %d to %d", least, most)
	}
	return T(n), nil
}

func durationFlag(duration *time.Duration, initial string) pflag.Value {
	return checked(duration, "duration", initial, parseDuration)
}

// parseDuration reads what time.ParseDuration does, or whole days.
func parseDuration(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	duration, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days int64
		days, err = parseCount(number, 1, int64(math.MaxInt64/day))
		duration = time.Duration(days) * day
	}
	if err != nil || duration <= 0 {
		return 0, errors.New("write a positive time with its unit, such as 500ms, 30s or 90d")
	}
	return duration, nil
}

// textFlag is for text that is sent to the cluster.
func textFlag(target *string) pflag.Value {
	return checked(target, "string", "", func(text string) (string, error) { return text, job.CheckText(text) })
}

func addressFlag(address *string, initial string) pflag.Value {
	return checked(address, "host:port", initial, parseAddress)
}

func parseAddress(text string) (string, error) {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = parseCount(port, 0, math.MaxUint16)
	}
	if err != nil {
		return "", fmt.Errorf("%q is not a host:port", text)
	}
	return text, nil
}

func serversFlag(addresses *[]string) pflag.Value {
	return checked(addresses, "host:port,...", "", parseAddresses)
}

func parseAddresses(text string) (addresses []string, err error) {
	for item := range strings.SplitSeq(text, ",") {
		address, err := parseAddress(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func addFormatFlag(cmd *cobra.Command) *output.Format {
	format := new(output.Format)
	cmd.Flags().VarP(format, "output", "o", "table or json")
	return format
}

// sizeFlags are the resources of a task or of a node.
type sizeFlags struct {
	memoryMB, vcores int64
	named            resource.Amounts
}

// given returns the amounts that have a flag or a default, even a named one of 0.
func (s *sizeFlags) given() resource.Amounts {
	amounts := nonZero(resource.Amounts{resource.MemoryName: s.memoryMB, resource.VCoresName: s.vcores})
	maps.Copy(amounts, s.named)
	return amounts
}

func nonZero(amounts resource.Amounts) resource.Amounts {
	maps.DeleteFunc(amounts, func(_ string, amount int64) bool { return amount == 0 })
	return amounts
}

// addSizeFlags takes the defaults of --memory and --vcores, and the words that end each flag's help.
func addSizeFlags(cmd *cobra.Command, memory, vcores, whose string) *sizeFlags {
	size := &sizeFlags{named: resource.Amounts{}}
	flags := cmd.Flags()
	flags.Var(memoryFlag(&size.memoryMB, memory), "memory", "memory "+whose+", such as 512M or 4G")
	flags.Var(countFlag(&size.vcores, vcores, 1, resource.MaxAmount), "vcores", "cores "+whose)
	flags.Var(&checkedFlag{kind: "int", set: func(text string) error { return size.setNamed(resource.GPUName + "=" + text) }}, "gpus", "GPUs "+whose)
	flags.Var(&checkedFlag{kind: "NAME=N,...", set: size.setEachNamed}, "resource", "further resources "+whose+"; may be repeated")
	return size
}

func (s *sizeFlags) setEachNamed(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		if err := s.setNamed(strings.TrimSpace(item)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sizeFlags) setNamed(text string) error {
	name, number, found := strings.Cut(text, "=")
	switch {
	case !found || name == "":
		return errors.New("write NAME=N")
	case name == resource.MemoryName || name == resource.VCoresName:
		return errors.New("use --memory and --vcores for those")
	}
	amount, err := parseCount(number, 0, int64(resource.MaxAmount))
	s.named[name] = amount
	return errors.Join(err, job.CheckText(name))
}
