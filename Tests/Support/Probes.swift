import Foundation
import Observable

package protocol Listener: AnyObject {
  func heard(_ value: Int)
}

/// An observer that runs a closure when it is called, and another when it dies.
package final class Ear: Listener, Observer, @unchecked Sendable {
  private let action: (Int) -> Void
  private let onDeinit: ((Ear) -> Void)?

  package init(_ action: @escaping (Int) -> Void = { _ in }, onDeinit: ((Ear) -> Void)? = nil) {
    self.action = action
    self.onDeinit = onDeinit
  }

  deinit { onDeinit?(self) }

  package func heard(_ value: Int) { action(value) }

  package func notify(with notification: any SubjectNotification) { action(notification.data as! Int) }
}

package final class Memo: SubjectNotification {
  package let data: Any?

  package init(_ value: Int) { data = value }
}

/// Runs a closure when it is released.
package final class OnRelease: @unchecked Sendable {
  private let action: () -> Void

  package init(_ action: @escaping () -> Void) { self.action = action }

  deinit { action() }

  @inline(never)
  package func touch() {}
}

/// Counts the objects that it has handed out and that are still alive.
package final class Census: Sendable {
  private let count = Locked(0)

  package init() {}

  package var alive: Int { count.value }

  package func member() -> OnRelease {
    count.increment()
    return OnRelease { [count] in count.with { $0 -= 1 } }
  }

  /// A handler that is counted until it is released.
  package func handler(_ body: @escaping @Sendable (Int) -> Void = { _ in }) -> @Sendable (Int) -> Void {
    let member = member()
    return {
      member.touch()
      body($0)
    }
  }
}

/// A key with few hash values, which may be counted and may do something when it is compared.
package struct ClashingKey: Hashable, Sendable {
  package let id: Int
  private let hash: Int
  private let member: OnRelease?
  private let onCompare: (@Sendable () -> Void)?

  package init(_ id: Int, hashes: Int = 1, census: Census? = nil, onCompare: (@Sendable () -> Void)? = nil) {
    self.id = id
    hash = id % hashes
    member = census?.member()
    self.onCompare = onCompare
  }

  package static func == (left: ClashingKey, right: ClashingKey) -> Bool {
    left.onCompare?()
    right.onCompare?()
    return left.id == right.id
  }

  package func hash(into hasher: inout Hasher) { hasher.combine(hash) }
}

/// SplitMix64.
package struct SeededGenerator: RandomNumberGenerator {
  private var state: UInt64

  package init(seed: UInt64) { state = seed }

  package mutating func next() -> UInt64 {
    state &+= 0x9E37_79B9_7F4A_7C15
    var mixed = (state ^ (state >> 30)) &* 0xBF58_476D_1CE4_E5B9
    mixed = (mixed ^ (mixed >> 27)) &* 0x94D0_49BB_1331_11EB
    return mixed ^ (mixed >> 31)
  }

  package mutating func below(_ limit: Int) -> Int { Int.random(in: 0..<limit, using: &self) }
}

extension Observable {
  package func post(_ value: Int) { withObservers { (listener: any Listener) in listener.heard(value) } }
}

extension KeyedObservable {
  package func post(_ value: Int, key: some Hashable) {
    withKeyedObservers(key: key) { (_, listener: any Listener) in listener.heard(value) }
  }
}
