#include "cli/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/json.hpp"
#include "io/scratch.hpp"

namespace voxreg::test {

namespace {

std::string text_of(const cli::Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace

std::string Outcome::field(const std::string& key, const std::string& after) const {
  const cli::Json all = cli::Json::parse(out);
  const cli::Json flat = (after.empty() ? all : all.at(after)).flatten();
  if (flat.contains('/' + key)) return text_of(flat['/' + key]);
  for (const auto& [path, value] : flat.items()) {
    if (fs::path(path).filename() == key) return text_of(value);
  }
  throw std::runtime_error("no " + key + " in: " + out + err);
}

std::vector<double> Outcome::numbers(const std::string& key) const {
  const cli::Json array = cli::Json::parse(out).at(key);
  std::vector<double> all;
  for (const cli::Json& row : array) all.insert(all.end(), row.begin(), row.end());
  return all;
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
