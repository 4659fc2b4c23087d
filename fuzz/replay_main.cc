// Stands in for a fuzzing engine: runs each file, and each file in each folder, once.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

#include "fuzz/harness.h"

namespace {

namespace fs = std::filesystem;

std::vector<fs::path> list_inputs(const std::vector<fs::path>& arguments) {
  std::vector<fs::path> inputs;
  for (const fs::path& argument : arguments) {
    if (fs::is_directory(argument)) {
      inputs.insert(inputs.end(), fs::directory_iterator(argument), {});
    } else {
      inputs.push_back(argument);
    }
  }
  std::sort(inputs.begin(), inputs.end());
  return inputs;
}

void replay(const fs::path& path) {
  std::vector<uint8_t> bytes(fs::file_size(path));
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    throw std::runtime_error("cannot read " + path.string());
  }
  // First, and flushed, so that the last line names the input that fails.
  std::cout << path.string() << std::endl;
  LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<fs::path> inputs = list_inputs({argv + 1, argv + argc});
    if (inputs.empty()) throw std::runtime_error("this build only replays: give it some inputs");
    for (const fs::path& input : inputs) replay(input);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
