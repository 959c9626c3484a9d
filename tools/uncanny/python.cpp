// The commands that are written in Python.
#include "commands.h"
#include "process.h"
#include "toolkit.h"

namespace uncanny::tool {
namespace {

int run_python(Arguments command, const char* name, const Arguments& arguments) {
  append(command, {toolkit_path("python/site-packages/uncanny/__main__.py"), name});
  append(command, arguments);
  return Process(command).wait();
}

}  // namespace

int run_python_tool(const char* name, const Arguments& arguments) {
  return run_python({environment_program("python3"), "-I", "-S", "-X", "utf8"}, name, arguments);
}

int msopgen(const Arguments& arguments) { return run_python_tool("msopgen", arguments); }
int op_build(const Arguments& arguments) { return run_python_tool("op_build", arguments); }
int opc(const Arguments& arguments) { return run_python_tool("opc", arguments); }

// The user's Python, since it runs their reference.
int test(const Arguments& arguments) { return run_python({"python3"}, "test", arguments); }

}  // namespace uncanny::tool
