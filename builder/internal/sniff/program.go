// Package sniff tells from a file's name and first bytes whether it is a
// program or a secret.
package sniff

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// HeadSize is how much of a file is looked at.
const HeadSize = 32 << 10

// Traits are what a file's content says about it.
type Traits struct {
	Program Program
	// Secret is set for a private key or credentials.
	Secret bool
	// Password is set for a list of Python dependencies with a password in a URL.
	Password bool
}

// Program is a kind of executable file.
type Program uint8

// The kinds of program.
const (
	NotProgram Program = iota
	Script
	ScriptCRLF // Linux would look for an interpreter whose name ends in CR
	LinuxAMD64
	LinuxARM64
	LinuxOther
	MacOS
	Windows
)

// Executable reports whether the file ships with mode 755.
func (p Program) Executable() bool { return p >= Script && p <= LinuxOther }

// Compiled reports whether the file is machine code.
func (p Program) Compiled() bool { return p >= LinuxAMD64 }

// Of examines a file that is called name and starts with head.
func Of(name string, head []byte) Traits {
	head = head[:min(len(head), HeadSize)]
	return Traits{Program: program(head), Secret: secretContent(name, head), Password: listsPassword(name, head)}
}

func program(head []byte) Program {
	const machineOffset = 18
	switch {
	case bytes.HasPrefix(head, []byte("#!")):
		if line, _, _ := bytes.Cut(head, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
			return ScriptCRLF
		}
		return Script
	case bytes.HasPrefix(head, []byte(elf.ELFMAG)):
		if len(head) >= machineOffset+2 {
			switch elf.Machine(binary.LittleEndian.Uint16(head[machineOffset:])) {
			case elf.EM_X86_64:
				return LinuxAMD64
			case elf.EM_AARCH64:
				return LinuxARM64
			}
		}
		return LinuxOther
	case bytes.HasPrefix(head, []byte("\xcf\xfa\xed\xfe")), bytes.HasPrefix(head, []byte("\xca\xfe\xba\xbe")):
		return MacOS
	case bytes.HasPrefix(head, []byte("MZ")):
		return Windows
	}
	return NotProgram
}
