package runner

import (
	"bufio"
	"bytes"
	"os"
	"sync"
)

const (
	// maxLine is the size of the largest event in CloudWatch Logs and Cloud Logging.
	maxLine = 256 << 10
	// maxEarly bounds the lines that are kept for an instance's first call.
	maxEarly = 1000
	// marker is a line that we write into a program's output ourselves. Once it has come out at
	// the other end, so has everything that the program wrote before.
	marker = "\x00fnwatch\x00\n"
)

// output turns what a program prints into lines.
type output struct {
	pipes    []pipe
	draining sync.Mutex

	mu    sync.Mutex
	log   func(Line)
	early []Line
}

type pipe struct {
	read, write *os.File
	marked      chan struct{} // closed when reading ends
}

// pipe returns a file for the program to write to.
func (o *output) pipe(stderr bool) (*os.File, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := pipe{read, write, make(chan struct{}, 1)}
	o.pipes = append(o.pipes, p)
	go o.read(p, stderr)
	return write, nil
}

func (o *output) read(p pipe, stderr bool) {
	defer close(p.marked)
	lines := bufio.NewScanner(p.read)
	lines.Buffer(nil, 2*maxLine)
	lines.Split(splitLines)
	for lines.Scan() {
		line, marked := bytes.CutSuffix(lines.Bytes(), []byte(marker))
		if len(line) > 0 {
			o.deliver(Line{string(bytes.TrimRight(line, "\r\n")), stderr})
		}
		if marked {
			select {
			case p.marked <- struct{}{}:
			default: // Nobody waits, so the program wrote it.
			}
		}
	}
}

// splitLines keeps each line's ending. It cuts a long line only well before the end of what has
// been read, so that it never cuts a marker.
func splitLines(data []byte, _ bool) (advance int, line []byte, err error) {
	advance = bytes.IndexByte(data, '\n') + 1
	if advance == 0 && len(data) > maxLine+len(marker) {
		advance = maxLine
	}
	if advance == 0 {
		return 0, nil, nil
	}
	return advance, data[:advance], nil
}

func (o *output) deliver(line Line) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.log != nil {
		o.log(line)
	} else {
		o.early = append(o.early[max(0, len(o.early)-maxEarly+1):], line)
	}
}

// sendTo gives log the lines that nobody has had yet, and all later ones, one at a time.
func (o *output) sendTo(log func(Line)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, line := range o.early {
		log(line)
	}
	o.log, o.early = log, nil
}

// drain returns once all that the program has printed so far has been delivered.
func (o *output) drain() {
	o.draining.Lock()
	defer o.draining.Unlock()
	for _, p := range o.pipes {
		if _, err := p.write.WriteString(marker); err == nil {
			<-p.marked
		}
	}
}

func (o *output) close() {
	for _, p := range o.pipes {
		p.write.Close()
		p.read.Close()
	}
}
