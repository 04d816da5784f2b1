// A dump of every goroutine, and how long it holds one up.
package main

import (
	"bytes"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	tick = 100 * time.Microsecond
	// More than a frame's two lines take, so that one call of runtime.Stack is enough.
	bytesPerFrame = 192
)

func dump(size, depth int) round {
	var arrived, done sync.WaitGroup
	gate := make(chan struct{})
	arrived.Add(size)
	for range size {
		done.Go(func() { parkBelow(depth-1, &arrived, gate) })
	}
	arrived.Wait()
	// The buffer is touched and the garbage collected before the clock starts.
	text := bytes.Repeat([]byte{' '}, (size+10)*(depth+3)*bytesPerFrame)
	runtime.GC()

	var result round
	result.Gap = longestGap(func() {
		start := time.Now()
		text = text[:runtime.Stack(text, true)]
		result.Nanos = time.Since(start)
	})
	result.QuietGap = longestGap(func() { time.Sleep(result.Nanos) })
	result.Result = uint64(bytes.Count(text, []byte("main.parkBelow(")) / depth)
	close(gate)
	done.Wait()
	return result
}

//go:noinline
func parkBelow(calls int, arrived *sync.WaitGroup, gate chan struct{}) {
	if calls > 0 {
		parkBelow(calls-1, arrived, gate)
		return
	}
	arrived.Done()
	<-gate
}

// longestGap is the longest time between the ticks of a goroutine while work runs.
func longestGap(work func()) time.Duration {
	var stop atomic.Bool
	started, longest := make(chan struct{}), make(chan time.Duration)
	go func() {
		var gap time.Duration
		last := time.Now()
		close(started)
		for ticking := true; ticking; {
			time.Sleep(tick)
			ticking = !stop.Load()
			now := time.Now()
			gap, last = max(gap, now.Sub(last)), now
		}
		longest <- gap
	}()
	<-started
	work()
	stop.Store(true)
	return <-longest
}
