package ui

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// recorder is Actions that notes each call.
type recorder struct {
	mu        sync.Mutex
	calls     []string
	diff      Result
	err       error
	addresses []string
	hang      bool // calls last until they are cancelled
}

func (r *recorder) call(ctx context.Context, words ...any) error {
	r.mu.Lock()
	r.calls = append(r.calls, strings.TrimSpace(fmt.Sprintln(words...)))
	err, hang := r.err, r.hang
	r.mu.Unlock()
	if hang {
		<-ctx.Done()
	}
	return err
}

func (r *recorder) Pause(paused bool) { _ = r.call(context.Background(), "pause", paused) }

func (r *recorder) Push(ctx context.Context, function string, force bool) error {
	return r.call(ctx, "push", function, force)
}

func (r *recorder) Publish(ctx context.Context, function string) error {
	return r.call(ctx, "publish", function)
}

func (r *recorder) SetAlias(ctx context.Context, function, alias, version string, percent float64) error {
	return r.call(ctx, "alias", function, alias, version, percent)
}

func (r *recorder) Rollback(ctx context.Context, function, alias string) error {
	return r.call(ctx, "rollback", function, alias)
}

// PreviewRollback is not noted, as it changes nothing.
func (r *recorder) PreviewRollback(ctx context.Context, _, alias string) (Result, error) {
	if r.hang {
		<-ctx.Done()
		return Result{}, ctx.Err()
	}
	return Result{Reason: cmp.Or(alias, "live") + " goes from 7 to 3"}, r.err
}

func (r *recorder) Invoke(ctx context.Context, function string) error {
	return r.call(ctx, "invoke", function)
}

func (r *recorder) Diff(ctx context.Context, function string) (Result, error) {
	return r.diff, r.call(ctx, "diff", function)
}

func (r *recorder) Logs(ctx context.Context, function string) error {
	if err := r.call(ctx, "logs", function); err != nil {
		return err
	}
	<-ctx.Done()
	return r.call(ctx, "stop logs", function)
}

func (r *recorder) FollowLogs(ctx context.Context, functions []string) error {
	return r.Logs(ctx, strings.Join(functions, ","))
}

func (r *recorder) Events(string) (files, kinds []string, err error) {
	return []string{"events/order.json", "events/refund.json"}, []string{"http", "sqs", "sns", "s3", "eventbridge", "dynamodb", "kinesis"}, nil
}

func (r *recorder) Call(ctx context.Context, c Call) error {
	return r.call(ctx, "call", c.Function+"@"+c.Version, c.File+c.Kind)
}

func (r *recorder) Replay(ctx context.Context, id string) error { return r.call(ctx, "replay", id) }

func (r *recorder) ReplayOnSave(id string) { _ = r.call(context.Background(), "on save", id) }

func (r *recorder) Addresses(string) []string { return r.addresses }

func (r *recorder) Compare(ctx context.Context, function, version string) (Result, error) {
	return r.diff, r.call(ctx, "compare", function, version)
}

func (r *recorder) Settings(ctx context.Context, function string) (same, different []Setting, err error) {
	same = []Setting{{"architecture", "arm64", ""}, {"env.TABLE", "", ""}, {"runtime", "nodejs22.x", "nodejs22.x"}}
	return same, r.diff.Settings, r.call(ctx, "settings", function)
}

func (r *recorder) Editor(function, message string) (*exec.Cmd, error) {
	return exec.Command("editor"), r.call(context.Background(), "edit", function, firstLine(message))
}

// take returns the calls since the last take.
func (r *recorder) take() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := r.calls
	r.calls = nil
	return calls
}

// user works a panel in a synctest bubble, with a loop like Bubble Tea's.
type user struct {
	t       *testing.T
	model   *model
	actions *recorder
	events  chan Event
	msgs    chan tea.Msg
	draws   int
	exit    tea.Msg
	other   []tea.Msg // what was asked of Bubble Tea itself
}

func atPanel(t *testing.T, width, height int, test func(*testing.T, *user)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		u := &user{t: t, actions: &recorder{}, events: make(chan Event, 1000), msgs: make(chan tea.Msg, 1000)}
		u.model = newModel(t.Context(), u.events, u.actions)
		defer u.model.close()
		u.run(u.model.Init())
		u.resize(width, height)
		test(t, u)
	})
}

func (u *user) run(cmd tea.Cmd) {
	if cmd != nil {
		go func() { u.msgs <- cmd() }()
	}
}

func (u *user) handle(msg tea.Msg) {
	switch msg := msg.(type) {
	case nil:
	case tea.BatchMsg:
		for _, cmd := range msg {
			u.run(cmd)
		}
	case tea.QuitMsg, tea.InterruptMsg:
		u.exit = msg
	default:
		if _, isOurs := msg.(sequel); !isOurs {
			u.other = append(u.other, msg)
		}
		_, cmd := u.model.Update(msg)
		u.run(cmd)
		u.model.View()
		u.draws++
	}
}

func (u *user) settle() {
	for synctest.Wait(); len(u.msgs) > 0; synctest.Wait() {
		u.handle(<-u.msgs)
	}
}

func (u *user) wait(d time.Duration) {
	for over := time.After(d); ; {
		select {
		case msg := <-u.msgs:
			u.handle(msg)
		case <-over:
			u.settle()
			return
		}
	}
}

func (u *user) resize(width, height int) {
	u.handle(tea.WindowSizeMsg{Width: width, Height: height})
	u.settle()
}

func (u *user) send(events ...Event) {
	for chunk := range slices.Chunk(events, cap(u.events)) {
		for _, e := range chunk {
			e.Time = cmp.Or(e.Time, time.Now())
			u.events <- e
		}
		u.settle()
	}
}

// start opens dev on functions that are in sync.
func (u *user) start(functions ...string) {
	events := []Event{devSession(functions...)}
	for _, function := range functions {
		events = append(events, Event{Refresh: inSync(function)})
	}
	u.send(events...)
}

// press presses the keys named in keys, which spaces separate.
func (u *user) press(keys string) {
	named := map[string]tea.KeyPressMsg{
		"enter": {Code: tea.KeyEnter}, "esc": {Code: tea.KeyEscape}, "tab": {Code: tea.KeyTab},
		"up": {Code: tea.KeyUp}, "down": {Code: tea.KeyDown}, "left": {Code: tea.KeyLeft}, "pgdown": {Code: tea.KeyPgDown},
		"backspace": {Code: tea.KeyBackspace}, "space": {Code: tea.KeySpace, Text: " "},
		"ctrl+c": {Code: 'c', Mod: tea.ModCtrl}, "ctrl+u": {Code: 'u', Mod: tea.ModCtrl},
	}
	for name := range strings.FieldsSeq(keys) {
		key, ok := named[name]
		if !ok {
			key = tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
		}
		u.handle(key)
		u.settle()
	}
}

// screen is the panel without its styles.
func (u *user) screen() string {
	var b strings.Builder
	for row := range strings.SplitSeq(ansi.Strip(u.model.View().Content), "\n") {
		b.WriteString(strings.TrimRight(row, " ") + "\n")
	}
	return b.String()
}

func (u *user) sees(wants ...string) {
	u.t.Helper()
	contains(u.t, u.screen(), wants...)
}

func (u *user) hasCalled(calls ...string) {
	u.t.Helper()
	equal(u.t, u.actions.take(), calls)
}
