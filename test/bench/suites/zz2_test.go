package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

func huge() {
	b, _ := os.ReadFile("/proc/self/maps")
	for _, l := range strings.Split(string(b), "\n") {
		f := strings.Fields(l)
		if len(f) == 5 && f[1] == "rw-p" {
			var a, z uintptr
			fmt.Sscanf(f[0], "%x-%x", &a, &z)
			if z-a >= 4<<20 {
				syscall.Syscall(syscall.SYS_MADVISE, a, z-a, 14)
				_, _, e := syscall.Syscall(syscall.SYS_MADVISE, a, z-a, 25)
				_ = e
			}
		}
	}
}
