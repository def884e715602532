package static

import (
	"slices"
	"strings"
)

// standardLibrary names Python's own top-level modules, from sys.stdlib_module_names.
// The interpreter that parses may be newer than the runtime, so it cannot be asked.
const standardLibrary = `abc annotationlib antigravity argparse array ast asyncio atexit base64 bdb binascii bisect builtins bz2
	cProfile calendar cmath cmd code codecs codeop collections colorsys compileall compression concurrent
	configparser contextlib contextvars copy copyreg csv ctypes curses dataclasses datetime dbm decimal difflib
	dis doctest email encodings ensurepip enum errno faulthandler fcntl filecmp fileinput fnmatch fractions ftplib
	functools gc genericpath getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac html http idlelib
	imaplib importlib inspect io ipaddress itertools json keyword linecache locale logging lzma mailbox marshal
	math mimetypes mmap modulefinder msvcrt multiprocessing netrc nt ntpath nturl2path numbers opcode operator
	optparse os pathlib pdb pickle pickletools pkgutil platform plistlib poplib posix posixpath pprint profile
	profiling pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib
	resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site smtplib socket
	socketserver sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string stringprep struct
	subprocess symtable sys sysconfig syslog tabnanny tarfile tempfile termios test textwrap this threading time
	timeit tkinter token tokenize tomllib trace traceback tracemalloc tty turtle turtledemo types typing
	unicodedata unittest urllib uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xml xmlrpc
	zipapp zipfile zipimport zlib zoneinfo`

// removedModules names those that each minor version dropped.
var removedModules = []struct {
	minor int
	names string
}{
	{9, "dummy_threading"},
	{10, "formatter parser symbol"},
	{11, "binhex"},
	{12, "asynchat asyncore distutils imp smtpd"},
	{13, `aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib ossaudiodev pipes sndhdr spwd
	sunau telnetlib uu xdrlib`},
}

// inLambdasPython names what Lambda's images have, or have had, besides the standard library.
var inLambdasPython = []string{
	"awslambdaric", "bootstrap", "boto3", "botocore", "dateutil", "distutils", "jmespath", "pip", "pkg_resources",
	"runtime_client", "s3transfer", "setuptools", "simplejson", "six", "snapshot_restore_py", "urllib3",
}

func inStandardLibrary(name string, minor int) bool {
	return strings.HasPrefix(name, "_") || minor < removedIn(name) || slices.Contains(strings.Fields(standardLibrary), name)
}

// removedIn returns the minor version that dropped a module, or 0.
func removedIn(name string) int {
	for _, removed := range removedModules {
		if slices.Contains(strings.Fields(removed.names), name) {
			return removed.minor
		}
	}
	return 0
}
