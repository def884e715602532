package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// saveToUpload measures how long an edit to the npm tree takes to leave fnwatch.
func (b *bench) saveToUpload(ctx context.Context) ([]row, error) {
	p, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	dev, rec, stop, err := b.emulatedDev(ctx, p)
	if err != nil {
		return nil, err
	}
	defer stop()

	var zip, floor, toCall, toServer samples
	send := elapsed(&floor, func() error { return sendPlainly(p.path(peerZip), p.path("sent.zip")) })
	err = inTurns(b.runs, timeOf(ctx, &zip, p.plainZip), send, timing{&toCall, func() (time.Duration, error) {
		rec.take()
		saved, events, err := dev.save(p)
		if err != nil {
			return 0, err
		}
		calls := rec.take()
		upload := slices.IndexFunc(events, func(e event) bool { return e.Stage == "upload" })
		request := slices.IndexFunc(calls, func(c call) bool { return c.operation == "lambda:UpdateFunctionCode" })
		if upload < 0 || request < 0 {
			return 0, errors.New("dev updated the function with no upload stage or no UpdateFunctionCode call")
		}
		toServer = append(toServer, calls[request].arrived.Sub(saved)-debounce)
		return events[upload].Time.Sub(saved) - debounce, nil
	}})
	if err != nil {
		return nil, err
	}
	return []row{
		faster("`dev`: save to the SDK's upload call, less the debounce", toCall, zipPeer, zip, 20),
		faster("`dev`: save to the last byte at a loopback server, less the debounce", toServer, zipPeer, zip, 15),
		{measure: "Floor: write, hash, encode, sign and send that zip, on one core", figure: floor.String(), ratio: fmt.Sprintf("%.1fx faster", ratioOf(zip, floor))},
	}, nil
}
