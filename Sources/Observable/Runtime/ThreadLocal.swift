import Foundation

/// One object for each thread, made on first use and released when the thread ends.
struct ThreadLocal<Object: AnyObject>: Sendable {
  private let slot: ThreadSlot = ThreadSlot()
  private let make: @Sendable () -> Object

  init(_ make: @escaping @Sendable () -> Object) { self.make = make }

  /// Lends the object without retaining it.
  @inline(__always)
  func with<Result>(_ body: (Object) -> Result) -> Result {
    Unmanaged<Object>.fromOpaque(slot.address ?? slot.keep(make()))._withUnsafeGuaranteedRef(body)
  }
}

#if os(Windows)
  private struct ThreadSlot {
    private let name: String = UUID().uuidString

    var address: UnsafeMutableRawPointer? {
      Thread.current.threadDictionary[name].map { Unmanaged.passUnretained($0 as AnyObject).toOpaque() }
    }

    func keep(_ object: AnyObject) -> UnsafeMutableRawPointer {
      Thread.current.threadDictionary[name] = object
      return Unmanaged.passUnretained(object).toOpaque()
    }
  }
#else
  private struct ThreadSlot {
    private var key: pthread_key_t = pthread_key_t()

    init() {
      let status = pthread_key_create(&key) { address in
        // Optional on Linux, and not on Apple's platforms.
        let address: UnsafeMutableRawPointer? = address
        if let address { Unmanaged<AnyObject>.fromOpaque(address).release() }
      }
      guard status == 0 else { fatalError("Observable: no thread-local key is left") }
    }

    var address: UnsafeMutableRawPointer? { pthread_getspecific(key) }

    func keep(_ object: AnyObject) -> UnsafeMutableRawPointer {
      let address = Unmanaged.passRetained(object).toOpaque()
      guard pthread_setspecific(key, address) == 0 else {
        fatalError("Observable: out of memory for a thread's record")
      }
      return address
    }
  }
#endif
