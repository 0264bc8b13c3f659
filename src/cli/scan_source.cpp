#include "cli/scan_source.hpp"

#include "cli/messages.hpp"
#include "io/cloud_format.hpp"

namespace voxreg::cli {

namespace fs = std::filesystem;

ScanSource::ScanSource(const fs::path& path, const InputFlags& flags) : path_(path), flags_(flags) {
  std::error_code error;
  if (!io::is_bag(path)) {
    if (!flags.topic.empty() || !flags.imu_topic.empty())
      throw FileError(path, "it is not a bag, so it has no topics");
    const bool is_cloud = io::find_format(path) && !fs::is_directory(path, error);
    names_ =
        is_cloud || fs::is_regular_file(path, error) ? std::vector{path} : io::list_scans(path);
    check_cloud_input(names_.front(), flags);
    return;
  }
  if (PythonFormats::provided == nullptr)
    throw FileError(path, std::string("for ROS bags and MCAP files, ") + io::kGetPythonCommand);
  bag_ = PythonFormats::provided->open_bag(path, flags.topic, flags.imu_topic);
  for (std::size_t i = 0; i < bag_->stamps.size(); ++i) names_.push_back(path / std::to_string(i));
  bag_files_ = {path};
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    if (io::is_bag(entry) || entry.path().filename() == "metadata.yaml")
      bag_files_.push_back(entry);
  }
}

void ScanSource::warn() const {
  if (!bag_) return;
  for (const std::string& warning : bag_->warnings) cli::warn(path_.string() + ": " + warning);
}

Scan ScanSource::read(std::size_t scan) const {
  try {
    return {bag_ ? bag_->read(scan) : read_cloud(names_[scan], flags_), {}};
  } catch (const FileError& error) {
    return {{}, error.what()};
  }
}

Scan ScanReader::next() {
  Scan scan = pending_.front().get();
  pending_.pop_front();
  start_more();
  return scan;
}

void ScanReader::start_more() {
  const std::size_t ahead = source_.bag() != nullptr ? 1 : 4;
  while (started_ < source_.names().size() && pending_.size() < ahead)
    pending_.push_back(std::async(std::launch::async, &ScanSource::read, &source_, started_++));
}

}  // namespace voxreg::cli
