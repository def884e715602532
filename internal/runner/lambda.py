# Lambda's Python runtime. It follows shim.py, and is given two lists of folders: those to import
# from, and those where this machine has packages installed.

import decimal
import http.client
import importlib.machinery
import logging
import site
import time
import traceback
import types


class Failure(Exception):
    """A fault that Lambda has its own name for. Its arguments are that name and a message."""


class Provided:
    """Finds what Lambda provides among the installed packages, and hides the rest of them."""

    names = {"boto3", "botocore", "s3transfer", "jmespath", "dateutil", "urllib3", "six"}

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return importlib.machinery.PathFinder.find_spec(name, installed) if name in cls.names else None


def call_api(route, body=None):
    connection.request("GET" if body is None else "POST", "/2018-06-01/runtime/" + route, body)
    reply = connection.getresponse()
    return reply.headers, reply.read()


def load_handler(spec):
    name, _, member = spec.rpartition(".")
    if not name:
        raise Failure("MalformedHandlerName", f"Bad handler '{spec}'")
    try:
        module = importlib.import_module(name.replace("/", "."))
    except ImportError as error:
        raise Failure("ImportModuleError", f"Unable to import module '{name}': {error}")
    except SyntaxError as error:
        raise Failure("UserCodeSyntaxError", f"Syntax error in module '{name}': {error}")
    if not hasattr(module, member):
        raise Failure("HandlerNotFound", f"Handler '{member}' missing on module '{name}'")
    return getattr(module, member)


def make_context(headers):
    deadline = int(headers["Lambda-Runtime-Deadline-Ms"])
    client = json.loads(headers.get("Lambda-Runtime-Client-Context", "null"))
    return types.SimpleNamespace(
        aws_request_id=headers["Lambda-Runtime-Aws-Request-Id"],
        invoked_function_arn=headers["Lambda-Runtime-Invoked-Function-Arn"],
        client_context=client and types.SimpleNamespace(**client),
        identity=types.SimpleNamespace(cognito_identity_id=None, cognito_identity_pool_id=None),
        function_name=os.environ["AWS_LAMBDA_FUNCTION_NAME"],
        function_version=os.environ["AWS_LAMBDA_FUNCTION_VERSION"],
        memory_limit_in_mb=os.environ["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"],
        log_group_name=os.environ["AWS_LAMBDA_LOG_GROUP_NAME"],
        log_stream_name=os.environ["AWS_LAMBDA_LOG_STREAM_NAME"],
        get_remaining_time_in_millis=lambda: max(0, deadline - int(time.time() * 1000)),
    )


def log_as(request_id):
    layout = f"[%(levelname)s]\t%(asctime)s.%(msecs)03dZ\t{request_id}\t%(message)s"
    log_handler.setFormatter(logging.Formatter(layout, "%Y-%m-%dT%H:%M:%S"))


def encode(result):
    if isinstance(result, bytes):
        return result

    def encode_decimal(value):
        if isinstance(value, decimal.Decimal):
            return int(value) if value == value.to_integral_value() else float(value)
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")

    try:
        return json.dumps(result, default=encode_decimal).encode()
    except (TypeError, ValueError) as error:
        raise Failure("MarshalError", f"Unable to marshal response: {error}")


def report(error):
    if isinstance(error, Failure):
        kind, message, stack = "Runtime." + error.args[0], error.args[1], []
    else:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith("<")]
        kind, message, stack = type(error).__name__, str(error), traceback.format_list(frames)
    print(f"[ERROR] {kind}: {message}\n" + "".join(stack), end="")
    return json.dumps({"errorType": kind, "errorMessage": message, "stackTrace": stack}).encode()


def main():
    try:
        handler = load_handler(os.environ["_HANDLER"])
    except Exception as error:
        call_api("init/error", report(error))
        return
    while True:
        headers, event = call_api("invocation/next")
        context = make_context(headers)
        log_as(context.aws_request_id)
        try:
            outcome, body = "response", encode(handler(json.loads(event), context))
        except Exception as error:
            outcome, body = "error", report(error)
        call_api(f"invocation/{context.aws_request_id}/{outcome}", body)


log_handler = logging.StreamHandler(sys.stdout)
logging.getLogger().addHandler(log_handler)
log_as("")
site.setquit()
searched, installed = (folders.split(os.pathsep) for folders in sys.argv[1:])
del sys.argv[1:]
await_briefing(installed)
sys.path[:0] = searched
sys.meta_path.append(Provided)
connection = http.client.HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])
main()
