#include "cli/drive_flags.hpp"

namespace voxreg::cli {

DriveFlags::DriveFlags(Arguments given)
    : arguments(given), registration(given, Job::Odometry, odometry.registration) {
  arguments.add_path("DIR", "DIR|BAG", folder, "A folder of scans in natural order, or a bag");
  input.declare_with_bags(arguments);
  arguments.add_path("--output", "POSES", output, "Write the sensor's pose for each scan");
  arguments.require("--output");
  arguments.add_choice<RowFormat>(
      "--format", format, {{"kitti", RowFormat::Kitti}, {"tum", RowFormat::Tum}}, "Of the rows");
  timing.declare(arguments, "The moment of its sweep that a scan's time marks");
  arguments.add_number("--max-speed", "M/S", odometry.max_speed, Range::NotNegative,
                       "A search for the pose grows at this rate");
  arguments.add_number("--map-radius", "M", odometry.map_radius, Range::PositiveOrInfinite,
                       "Odometry drops voxels farther from the sensor; inf keeps them all");

  arguments.add_path("--prior-poses", "FILE", prior_poses,
                     "Poses from wheels or another odometry, as TUM rows");
  arguments.add_path("--prior-extrinsic", "FILE", prior_extrinsic,
                     "T_sensor_body: where their body is, seen from the scanner");
  arguments.add_path("--imu", "FILE", imu, "A gyro's times and rates, as CSV");
  arguments.add_path("--imu-topic", "TOPIC", input.imu_topic, "The same from a topic of the bag");
  arguments.add_path("--imu-extrinsic", "FILE", imu_extrinsic,
                     "T_sensor_imu: where the gyro is, seen from the scanner");

  arguments.add_path("--svg", "FILE", svg, "Draw the trajectory from above");
  arguments.add_path("--poses", "FILE", poses, "Ground truth as KITTI or TUM rows, for errors");
  arguments.add_path("--calib", "FILE", calib,
                     "KITTI's calib.txt, if the ground truth is the camera's");
  arguments.add_flag("--camera-poses", camera_poses,
                     "With --calib, write the camera's poses, as KITTI's tools expect");
  arguments.add_flag("--json", json, "Print one JSON object");
}

}  // namespace voxreg::cli
