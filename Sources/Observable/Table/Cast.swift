import Foundation

#if CK_BACKEND
  import CObserverCore
#endif

// What ``CastCache`` asks of the runtime. `RuntimeTests` and `CastTests` check each answer.

/// `object as? Target`, always decided by the runtime.
///
/// Once the optimiser of Swift 6.3 knows `Target`, it asks only whether the class conforms, and so lets a main-actor
/// conformance through on any thread. This function must therefore never be specialised.
@usableFromInline @inline(never) @_semantics("optimize.sil.specialize.generic.never")
func castAtRunTime<Target>(_ object: consuming AnyObject, to _: Target.Type) -> Target? { (consume object) as? Target }

/// A class and an existential are the types whose values may hold an object in their first word, and nothing else to count.
enum TypeKind {
  case `class`, existential, other

  /// A type's record begins with its kind, whose numbers are part of Swift's ABI.
  init(of type: Any.Type) {
    switch unsafeBitCast(type, to: UnsafePointer<UInt>.self).pointee {
    case 0x303, 0x307: self = .existential
    default: self = type is AnyClass ? .class : .other
    }
  }
}

func castDependsOnClassAlone<Target>(_ object: AnyObject, to _: Target.Type) -> Bool {
  #if _runtime(_ObjC)
    // An Objective-C object answers for itself whether it is of a class or an Objective-C protocol, which take one word.
    if MemoryLayout<Target>.size == MemoryLayout<AnyObject>.size { return false }
  #endif
  // How the runtime's box for a value type casts depends on what is in it.
  return _typeName(type(of: object), qualified: false) != "__SwiftValue"
}

/// Whether the cast succeeds without a conformance that is isolated to an actor.
func castsOnAnyExecutor<Target>(_ object: AnyObject, to _: Target.Type) -> Bool {
  #if CK_BACKEND
    withUnsafeTemporaryAllocation(of: Target.self, capacity: 1) { result in
      let (address, target) = (Unmanaged.passUnretained(object).toOpaque(), ObjectIdentifier(Target.self))
      guard oc_cast_without_isolation(result.baseAddress, address, UnsafeRawPointer(target)) else { return false }
      result.deinitialize()
      return true
    }
  #else
    // The language has no way to ask, but a new thread is on no actor.
    holdsOnANewThread { castAtRunTime(object, to: Target.self) != nil }
  #endif
}

/// Whether the cast would succeed on the main actor, which may be busy for ever and so cannot be asked.
///
/// The runtime judges a conformance by the executor that the present job runs for. So this makes the cast in a job that it
/// runs itself, here and now, in the main executor's name. The result is not used, and no code of the client's sees it.
func castsOnMainActor<Target>(_ object: AnyObject, to _: Target.Type) -> Bool {
  let (trial, done) = (Unchecked { castAtRunTime(object, to: Target.self) != nil }, DispatchSemaphore(value: 0))
  let holds = Guarded(false)
  Task.detached(executorPreference: MainActorStandIn.shared) {
    let result = trial.value()
    holds.withLock { $0 = result }
    done.signal()
  }
  done.wait()
  return holds.withLock { $0 }
}

private final class MainActorStandIn: TaskExecutor {
  static let shared: MainActorStandIn = MainActorStandIn()

  func enqueue(_ job: consuming ExecutorJob) {
    job.runSynchronously(isolatedTo: MainActor.sharedUnownedExecutor, taskExecutor: asUnownedTaskExecutor())
  }
}

#if os(Windows)
  private func holdsOnANewThread(_ test: @escaping () -> Bool) -> Bool { false }
#elseif !CK_BACKEND
  /// Returns `false` if no thread can be made.
  private func holdsOnANewThread(_ test: @escaping () -> Bool) -> Bool {
    #if canImport(Darwin) || canImport(Musl)
      var thread: pthread_t?
    #else
      var thread = pthread_t()
    #endif
    var trial = (test: test, holds: false)
    withUnsafeMutablePointer(to: &trial) { trial in
      let status = pthread_create(
        &thread, nil,
        { address in
          // Optional on Linux, and not on Apple's platforms.
          let address: UnsafeMutableRawPointer? = address
          let trial = address!.assumingMemoryBound(to: (test: () -> Bool, holds: Bool).self)
          trial.pointee.holds = trial.pointee.test()
          return nil
        }, trial)
      if status == 0, let thread = thread as pthread_t? { pthread_join(thread, nil) }
    }
    return trial.holds
  }
#endif

#if CK_BACKEND
  extension UnsafeRawPointer {
    /// The address of an object, or of a type's record.
    @inlinable @inline(__always)
    init(_ identity: ObjectIdentifier) { self = unsafeBitCast(identity, to: UnsafeRawPointer.self) }
  }
#endif
