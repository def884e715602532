package emulator

// SetAlarm makes a CloudWatch alarm go off or fall quiet, and creates it if need be. It does what
// `aws cloudwatch set-alarm-state` does.
func (s *Server) SetAlarm(region, name string, firing bool) error {
	return s.amazon.SetAlarm(region, name, firing)
}
