#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

namespace foveal {

/// An environment variable, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

/// How many threads this process can keep busy: the smaller of its affinity mask and its cgroup quota, at least 1.
int usable_cores();

/// CPU time of all the process's threads.
std::chrono::nanoseconds process_cpu_time();

/// Sleeps with the finest timer that the system has, and leaves the thread's timer settings as they were.
void precise_sleep(std::chrono::nanoseconds duration);

/// The folder of the executable or shared library that holds this code.
std::filesystem::path own_folder();

/// The width of the terminal that stderr goes to, or nothing where it goes to none that can redraw a line.
std::optional<int> terminal_columns();

/// Whether the machine has an NVIDIA GPU that this process may reach, judged without the driver's library.
bool nvidia_hardware_present();

}  // namespace foveal
