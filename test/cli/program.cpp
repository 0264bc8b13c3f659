#include "cli/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/scratch.hpp"

namespace voxreg::test {

std::string Outcome::field(const std::string& key, const std::string& after) const {
  const std::size_t found = out.find('"' + key + "\": ", out.find('"' + after));
  if (found == std::string::npos) throw std::runtime_error("no " + key + " in: " + out + err);
  const std::size_t start = found + key.size() + 4;
  if (out[start] == '"') return out.substr(start + 1, out.find('"', start + 1) - start - 1);
  return out.substr(start, out.find_first_of(",}", start) - start);
}

Outcome run_voxreg(const Words& arguments, const std::string& shell_setup) {
  const char* folder = std::getenv("VOXREG_BIN_DIR");
  const fs::path program = folder != nullptr ? fs::absolute(folder) / "voxreg" : VOXREG_PROGRAM;
  Words words = {"/bin/sh", "-c", shell_setup + R"(; exec "$0" "$@")", program};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv(words.size() + 1, nullptr);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  const Scratch scratch;
  const fs::path out = scratch.path("out");
  const fs::path err = scratch.path("err");
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, 1, out.c_str(), O_WRONLY | O_CREAT, 0600);
  ::posix_spawn_file_actions_addopen(&actions, 2, err.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (error != 0 || ::waitpid(child, &status, 0) != child) {
    throw std::runtime_error("cannot run " + program.string());
  }
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return {code, content(out), content(err)};
}

}  // namespace voxreg::test
