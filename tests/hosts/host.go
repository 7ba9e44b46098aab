// A Go host holds the only pointers to C blocks in its own heap, on goroutine stacks and in a
// channel, while C leaks and Go's collector, preemption signals and blocking reads all run.
package main

/*
#include <stddef.h>
#include <stdint.h>
void *host_block_new(uint64_t id);
void host_block_check(void *block, uint64_t id);
void host_leak(size_t bytes);
int host_verdict(void);
*/
import "C"

import (
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"unsafe"
)

const workers, rounds, held = 8, 64, 64

type parcel struct {
	block unsafe.Pointer
	id    C.uint64_t
}

func newParcel(id int) parcel {
	return parcel{C.host_block_new(C.uint64_t(id)), C.uint64_t(id)}
}

func (p parcel) check() {
	C.host_block_check(p.block, p.id)
}

// Each level keeps a block in its frame, and the depth makes Go move the stack.
func descend(id, depth int) {
	if depth == 0 {
		C.host_leak(1 << 20)
		return
	}
	mine := newParcel(id + depth)
	descend(id, depth-1)
	mine.check()
}

func work(worker int, sent chan<- parcel) {
	onHeap := map[int]parcel{}
	for round := 0; round < rounds; round++ {
		id := (worker*rounds + round) * 2 * held
		onHeap[round] = newParcel(id)
		sent <- newParcel(id + held + 1)
		descend(id, held)
		if round%16 == 0 {
			runtime.GC()
		}
	}
	for _, p := range onHeap {
		p.check()
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	// Go makes its own system calls, so no wrapper hides a stop from this read.
	var ends [2]int
	must(syscall.Pipe(ends[:]))
	read := make(chan error)
	go func() {
		_, err := syscall.Read(ends[0], make([]byte, 1))
		read <- err
	}()

	sent := make(chan parcel, workers*rounds)
	var group sync.WaitGroup
	for worker := 0; worker < workers; worker++ {
		group.Add(1)
		go func(worker int) {
			defer group.Done()
			work(worker, sent)
		}(worker)
	}
	must(exec.Command("true").Run())
	must(syscall.Setgid(syscall.Getgid())) // glibc does this with the signal that genc stops with
	group.Wait()
	close(sent)
	for p := range sent {
		p.check()
	}
	_, err := syscall.Write(ends[1], []byte{0})
	must(err)
	must(<-read)
	os.Exit(int(C.host_verdict()))
}
