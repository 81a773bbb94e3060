import CSandbox
import Foundation
import Observable
import TestSupport
import Testing

/// Each of these ends its process, so it runs in one of its own.
struct LimitTests {
  @Test(.withoutSanitizer)
  func aCycleThroughBothBackendsStopsWithAMessage() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let (first, second, calls) = (Emitter<Int>(), Emitter<Int>(backend: .dispatch), Locked(0))
      first.subscribe { if calls.increment() < 2100 { second.send($0) } }.detach()
      second.subscribe { first.send($0) }.detach()
      Worker(kilobytesOfStack: 64 << 10) { first.send(0) }.join()
    }
    #expect(message(of: result).contains("notification cycle"))
  }

  // Before Swift 6.3, an exit test cannot take arguments.
  #if compiler(>=6.3)
    /// Promise: Nesting.
    @Test(.withoutSanitizer, arguments: Flavour.all)
    func aCycleStopsWithAMessage(_ flavour: Flavour) async {
      let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) { [flavour] in
        let source = Source(flavour)
        let ear = Ear { if $0 < 4097 { source.send($0 + 1) } }
        source.add(ear)
        Worker(kilobytesOfStack: 64 << 10) { source.send(0) }.join()
        extendLifetime(ear)
      }
      #expect(message(of: result).contains("notification cycle"))
    }

    @Test(.withoutSanitizer, arguments: Flavour.all(of: [.emitter]))
    func aCycleWithLargeFramesStopsBeforeTheStackOverflows(_ flavour: Flavour) async {
      let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) { [flavour] in
        @inline(never) func withKilobytes(_ count: Int, _ body: () -> Void) {
          withUnsafeTemporaryAllocation(byteCount: 1024, alignment: 8) { bytes in
            bytes.initializeMemory(as: UInt8.self, repeating: 1)
            if count > 1 { withKilobytes(count - 1, body) } else { body() }
            precondition(bytes.allSatisfy { $0 == 1 })
          }
        }
        let source = Source(flavour)
        let ear = Ear { value in withKilobytes(2) { source.send(value) } }
        source.add(ear)
        Worker { source.send(0) }.join()
        extendLifetime(ear)
      }
      #expect(message(of: result).contains("notification cycle"))
    }

    #if os(Linux)
      /// Promise: Nesting.
      @Test(.withoutSanitizer, arguments: Flavour.all(of: [.emitter, .threadSafeClass, .quick]), [128, 512])
      func aCycleOnASmallPlainThreadStopsWithAMessage(_ flavour: Flavour, kilobytes: Int) async {
        let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
          [flavour, kilobytes] in
          let source = Source(flavour)
          let ear = Ear { source.send($0) }
          source.add(ear)
          sandbox_run_on_plain_thread(kilobytes << 10, Unmanaged.passUnretained(ear).toOpaque()) {
            Unmanaged<Ear>.fromOpaque($0!).takeUnretainedValue().heard(0)
            return nil
          }
          extendLifetime(ear)
        }
        #expect(message(of: result).contains("notification cycle"))
      }
    #endif

    /// Promise: Nesting.
    @Test(arguments: sandbox_is_sanitized() ? [1] : [1, 2])  // Under a sanitizer, a million writes take a minute.
    func boxesThatKeepWritingToEachOtherStopWithAMessage(writesPerCallback: Int) async {
      let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
        [writesPerCallback] in
        let (left, right, owner) = (ObservableValue(0), ObservableValue(0), Ear())
        left.subscribe(owner) { new, _ in for _ in 0..<writesPerCallback { right.value = new } }
        right.subscribe(owner) { new, _ in left.value = new }
        left.value = 1
        extendLifetime(owner)
      }
      #expect(message(of: result).contains("notification cycle"))
    }

    /// Promise: Nesting.
    @Test(arguments: ["read", "write", "modify", "subscribe"])
    func touchingABoxInsideItsOwnModifyStopsWithAMessage(_ touch: String) async {
      let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) { [touch] in
        let box = ObservableValue(0)
        box.modify { value in
          switch touch {
          case "read": value = box.value
          case "write": box.value = 1
          case "modify": box.modify { $0 += 1 }
          default: box.subscribe(Ear()) { _, _ in }
          }
        }
      }
      #expect(message(of: result).contains("inside its own modify"))
    }
  #endif

  #if CK_BACKEND
    @Test(.withoutSanitizer)
    func aFailedAllocationStopsWithAMessage() async {
      let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
        let (source, ear) = (KeyedObservableThreadSafeClass(), Ear())
        source.addObserver(ear)
        guard sandbox_limit_memory(16 << 20) else { return }
        for key in 0..<50_000_000 { source.addKeyedObserver(key: key, ear) }
      }
      #expect(message(of: result).contains("out of memory for an observer table"))
    }
  #endif
}

func message(of result: ExitTest.Result?) -> String {
  String(decoding: result?.standardErrorContent ?? [], as: UTF8.self)
}

extension Trait where Self == ConditionTrait {
  /// ThreadSanitizer crashes in very deep calls. AddressSanitizer moves locals off the stack. Both need all of the
  /// address space.
  static var withoutSanitizer: Self {
    .disabled(if: sandbox_is_sanitized(), "A sanitizer reaches its own limit first")
  }
}
