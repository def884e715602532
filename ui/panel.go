package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/fnwatch/fnwatch/ui/internal/pager"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// ErrInterrupted is what [Panel] returns for ctrl-c.
var ErrInterrupted = errors.New("interrupted")

// Panel shows events on the whole of a terminal, and calls actions for its keys.
// It returns nil when the user quits or events is closed, [ErrInterrupted] for
// ctrl-c, and ctx's error when ctx ends. By then the terminal is restored and
// every action has been cancelled and has returned.
func Panel(ctx context.Context, in io.Reader, out io.Writer, events <-chan Event, actions Actions) error {
	// The panel uses the basic colours alone, so there is nothing to detect.
	colors := colorprofile.ANSI
	if os.Getenv("NO_COLOR") != "" {
		colors = colorprofile.ASCII
	}
	m := newModel(ctx, events, actions)
	defer m.close()

	_, err := tea.NewProgram(m,
		tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out),
		tea.WithColorProfile(colors), tea.WithFPS(30),
	).Run()
	switch {
	case errors.Is(err, tea.ErrInterrupted):
		return ErrInterrupted
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("drawing the panel: %w", err)
}

// model is the panel's state. Only Bubble Tea's loop touches it, and the loop
// never waits: slow work goes through background.
type model struct {
	ctx     context.Context
	cancel  context.CancelFunc
	events  <-chan Event
	actions Actions
	extra   ExtraActions // nil unless actions offers them
	local   LocalActions // likewise
	work    sync.WaitGroup
	running map[task]bool

	session Session
	checked time.Time // the last look at the cloud
	list    functionList
	stream  logStream
	logs    logFeed
	answer  answerFeed
	onSave  *Request // what each save replays, if anything

	width, height int
	drawn         layout // as last drawn
	view          view
	detail        pager.Pager // the view's lines, if it is only text
	versions      pager.List
	detailOf      *function
	zoomed        bool
	page          *page
	dialog        *dialog
	prompt        *prompt
	flash         flash

	keysPressed int
	lastKey     time.Time
	lastJump    time.Time
	nextDraw    time.Time
}

func newModel(ctx context.Context, events <-chan Event, actions Actions) *model {
	m := &model{events: events, actions: actions, running: map[task]bool{}}
	m.extra, _ = actions.(ExtraActions)
	m.local, _ = actions.(LocalActions)
	m.ctx, m.cancel = context.WithCancel(ctx)
	return m
}

// close ends the work in the background. That work may be blocked in sending an
// event, so events are taken until it is over.
func (m *model) close() {
	m.cancel()
	over := make(chan struct{})
	go func() {
		m.work.Wait()
		close(over)
	}()
	for events := m.events; ; {
		select {
		case <-over:
			return
		case _, open := <-events:
			if !open {
				events = nil
			}
		}
	}
}

// sequel is a message that carries on, inside the loop, what began outside it.
type sequel func() tea.Cmd

// Init starts listening for events.
func (m *model) Init() tea.Cmd { return m.listen() }

// Update takes one message, then brings the feeds and the clock in line with the screen.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.PasteMsg:
		m.paste(msg.Content)
	case sequel:
		cmd = msg()
	}
	if f := m.list.selected; f != m.detailOf {
		m.detailOf = f
		m.show(m.view)
	}
	return m, tea.Batch(cmd, m.aimLogs(), m.aimAnswer(), m.scheduleDraw())
}

// background runs work outside the loop, and then inside it.
func (m *model) background(work func(), then sequel) tea.Cmd {
	done := make(chan struct{})
	m.work.Go(func() {
		defer close(done)
		work()
	})
	return func() tea.Msg {
		<-done
		return then
	}
}

// after runs then inside the loop once delay has passed.
func (m *model) after(delay time.Duration, then sequel) tea.Cmd {
	return func() tea.Msg {
		select {
		case <-time.After(delay):
			return then
		case <-m.ctx.Done():
			return nil
		}
	}
}

// scheduleDraw wakes the loop when time alone will have changed the screen: often
// while something spins, and otherwise only to let the ages grow.
func (m *model) scheduleDraw() tea.Cmd {
	delay := text.AgoStep
	if m.list.anyBusy() {
		delay = spinnerFrame
	}
	at := time.Now().Add(delay)
	if !m.nextDraw.IsZero() && !m.nextDraw.After(at) {
		return nil
	}
	m.nextDraw = at
	return m.after(delay, func() tea.Cmd {
		if m.nextDraw.Equal(at) {
			m.nextDraw = time.Time{}
		}
		return nil
	})
}
