package pager

import "slices"

// List is a cursor over items that take one row or more. It holds no items, and
// asks only for the rows of those near the window. The zero value is at the first.
type List struct {
	cursor int
	top    int // the first item that is shown from its start
}

// Cursor returns the index of the selected item.
func (l *List) Cursor() int { return l.cursor }

// Move moves the cursor by a number of items, within count.
func (l *List) Move(by, count int) {
	l.cursor = max(min(l.cursor+by, count-1), 0)
}

// Renumber says that the selected item now has another index, as when items before
// it have come or gone. It stays where it is on screen.
func (l *List) Renumber(cursor int) {
	l.cursor, l.top = cursor, max(l.top+cursor-l.cursor, 0)
}

// View returns the rows that show in a window, which scrolls no further than it
// takes to show the selected item.
func (l *List) View(count, height int, item func(i int) []string) []string {
	if count == 0 || height <= 0 {
		return nil
	}
	l.Move(0, count)
	first, rows := l.cursor, slices.Clone(item(l.cursor))
	for first > l.top {
		above := item(first - 1)
		if len(above)+len(rows) > height {
			break
		}
		first, rows = first-1, slices.Concat(above, rows)
	}
	l.top = first
	for i := l.cursor + 1; i < count && len(rows) < height; i++ {
		rows = append(rows, item(i)...)
	}
	// At the end of the list, earlier items fill the room that is left.
	for i := first - 1; i >= 0 && len(rows) < height; i-- {
		above := item(i)
		rows = slices.Concat(above[max(len(above)+len(rows)-height, 0):], rows)
	}
	return rows[:min(len(rows), height)]
}
