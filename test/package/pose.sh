# shellcheck shell=bash
# Checks programs that register the sample pair.

sample=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../data/sample" && pwd)

# expect_sample_pose COMMAND...: it succeeds, and the three rows that it prints after the line
# "T_target_source" are the true pose, to 2 cm in translation and 0.003 (0.17 degree) in rotation.
# The variable `metres` replaces the 2 cm.
expect_sample_pose() {
  local output status=0
  output=$("$@") || status=$?
  echo "$output"
  ((status == 0)) || return "$status"
  awk -v metres="${metres:-0.02}" -v truth="$(<"$sample/T_target_source.txt")" '
    BEGIN { split(truth, expected) }
    found && count < 12 {
      for (column = 1; column <= 4; ++column) {
        error = $column - expected[++count]
        if ($column !~ /^-?[0-9]/ || error ^ 2 > (column == 4 ? metres : 0.003) ^ 2) wrong = 1
      }
    }
    /^T_target_source/ { found = 1 }
    END { exit wrong || count != 12 }' <<<"$output" && return
  echo "$1 did not print the sample's pose" >&2
  return 1
}

# expect_factory_poses PROGRAM TARGET SOURCE: the same, for each of voxreg's classes in the factory.
expect_factory_poses() {
  local name
  # ndt_omp's cost blurs each voxel, which puts its minimum 5.5 cm from the sample's true pose.
  metres=0.07 expect_sample_pose "$1" NDT_OMP "${@:2}" || return
  for name in GICP_OMP FAST_GICP FAST_VGICP_CUDA; do
    expect_sample_pose "$1" "$name" "${@:2}" || return
  done
}
