import Foundation

/// How fast values come for receivers on other threads. The raw values are part of the JSON report.
enum Load: String {
  /// Without pause, so a receiver seldom has to be woken.
  case flooded
  /// One at a time, so every receiver has to be woken for each.
  case paced
}

/// What a scenario's nanoseconds are. The raw values are part of the JSON report.
enum Timing: String {
  case wall
  /// Of all the process's threads together.
  case processor

  init(_ load: Load?) { self = load == .paced ? .processor : .wall }

  func read() -> Double {
    guard self == .processor else { return now() }
    var time = timespec()
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time)
    return Double(time.tv_sec) * 1e9 + Double(time.tv_nsec)
  }
}
