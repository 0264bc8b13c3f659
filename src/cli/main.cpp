#include "cli/command.hpp"

int main(int argc, char** argv) {
  return voxreg::cli::run_command(argc, argv);
}
