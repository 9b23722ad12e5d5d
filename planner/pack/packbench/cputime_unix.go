//go:build unix

package main

import (
	"syscall"
	"time"
)

// cpuTime returns the time that all of the process's threads have run for.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
