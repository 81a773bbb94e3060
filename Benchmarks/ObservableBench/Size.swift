import Foundation

/// Counts as people write them.
enum Size {
  static func parse(_ text: String, for flag: String, limit: Int) throws(Failure) -> Int {
    let pattern = /([0-9]+(?:_[0-9]+)*|[0-9]{1,3}(?:,[0-9]{3})+)(?:(\.[0-9]+)?([km]))?/
    let notASize = Failure(message: "\(flag) '\(text)' is not a whole number such as 1000, 1_000, 10k or 1M")
    guard let (_, whole, fraction, unit) = text.lowercased().wholeMatch(of: pattern)?.output else { throw notASize }
    let exponent = unit == "m" ? 6 : unit == "k" ? 3 : 0
    guard let value = Double("\(whole.filter(\.isNumber))\(fraction ?? "")e\(exponent)"), value == value.rounded()
    else {
      throw notASize
    }
    guard value >= 1 else { throw Failure(message: "\(flag) '\(text)' must be at least 1") }
    guard value <= Double(limit) else {
      throw Failure(message: "\(flag) '\(text)' is past the limit of \(Self.text(limit))")
    }
    return Int(value)
  }

  static func text(_ size: Int) -> String {
    size % 1_000_000 == 0 ? "\(size / 1_000_000)M" : size % 1000 == 0 ? "\(size / 1000)k" : "\(size)"
  }
}
