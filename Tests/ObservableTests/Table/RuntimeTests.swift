#if CK_BACKEND
  import CObserverCore
  import CSandbox
  import Foundation
  import TestSupport
  import Testing

  @testable import Observable

  private protocol Screen: AnyObject {}
  private protocol Holding<Item> { associatedtype Item }

  @MainActor
  private final class View: @MainActor Screen {}

  /// What the core relies on in the Swift runtime and the standard library. A new toolchain must pass these.
  struct RuntimeTests {
    @Test func anUnownedCountKeepsTheAddressButNotTheObject() {
      let log = Log<String>()
      var object: Ear? = Ear(onDeinit: { ear in
        log.add("retained in deinit: \(swift_tryRetain(Unmanaged.passUnretained(ear).toOpaque()) != nil)")
      })
      let address = Unmanaged.passUnretained(object!).toOpaque()
      swift_unownedRetain(address)
      let isAlive = { [weak object] in object != nil }  // Gives it a side table.
      #expect(!swift_isDeallocating(address))
      #expect(swift_tryRetain(address) == address)
      object = nil
      #expect(isAlive())
      swift_release(address)
      #expect(log.value == ["retained in deinit: false"])
      #expect(swift_isDeallocating(address))
      #expect(swift_tryRetain(address) == nil)
      #expect((0..<100).map { _ in Ear() }.allSatisfy { Unmanaged.passUnretained($0).toOpaque() != address })
      swift_unownedRelease(address)
    }

    @Test(.enabled(if: CKNode.countsInPlace), arguments: [false, true])
    func theCoresCountingAgreesWithTheRuntimes(hasSideTable: Bool) {
      let log = Log<String>()
      let address = Unmanaged.passRetained(
        Ear(onDeinit: { ear in
          let address = Unmanaged.passUnretained(ear).toOpaque()
          log.add("deallocating: \(oc_is_deallocating(address)), retained: \(oc_try_retain(address) != nil)")
        })
      ).toOpaque()
      func count() -> UInt { Unmanaged<Ear>.fromOpaque(address)._withUnsafeGuaranteedRef(_getRetainCount) }
      swift_unownedRetain(address)
      weak let reference = (hasSideTable ? Unmanaged<Ear>.fromOpaque(address).takeUnretainedValue() : nil)
      #expect((oc_count_word(address) != (address + 8).assumingMemoryBound(to: UInt64.self)) == hasSideTable)
      let before = count()
      #expect(oc_try_to_count(address, 1 << 33) && count() == before + 1)
      swift_release(address)
      onThreads(4) { [number = UInt(bitPattern: address)] thread in
        let address = UnsafeMutableRawPointer(bitPattern: number)
        for _ in 0..<50_000 {
          if thread < 2 { oc_release(swift_retain(address)) } else { swift_release(oc_try_retain(address)) }
        }
      }
      #expect(count() == before && !oc_is_deallocating(address))
      oc_release(address)
      #expect(log.value == ["deallocating: true, retained: false"])
      #expect(reference == nil && oc_try_retain(address) == nil)
      swift_unownedRelease(address)
    }

    @MainActor @Test func theCachedCastRefusesIsolatedConformances() {
      #expect((View() as AnyObject) is any Screen)
      #expect(!castsOnAnyExecutor(View(), to: (any Screen).self))
      #expect(castsOnAnyExecutor(Ear(), to: (any TestSupport.Listener).self))
    }

    @MainActor @Test func aMissingProtocolIsNamedButAnIsolatedConformanceIsNot() {
      class Base {}
      final class Derived: Base, TestSupport.Listener { func heard(_ value: Int) {} }
      func lacks<Target>(_ object: AnyObject, _: Target.Type) -> UnsafeRawPointer? {
        oc_missing_protocol(
          Unmanaged.passUnretained(object).toOpaque(), UnsafeRawPointer(ObjectIdentifier(Target.self)))
      }
      let screen = lacks(Ear(), (any Screen).self)
      #expect(screen != nil)
      #expect(lacks(Ear(), (any TestSupport.Listener & Screen).self) == screen)
      #expect(lacks(Derived(), (any Base & Screen).self) == screen)
      #expect(lacks(Derived(), (any Base & TestSupport.Listener).self) == nil)
      let (view, elsewhere) = (View(), Locked<Bool?>(nil))
      onThreads(1) { @Sendable _ in
        let address = Unmanaged.passUnretained(view).toOpaque()
        elsewhere.value = oc_missing_protocol(address, UnsafeRawPointer(ObjectIdentifier((any Screen).self))) == nil
      }
      #expect(elsewhere.value == true)
    }

    @Test func everyByteOfALongStringCounts() {
      for count in [16, 17, 31, 32, 33, 100] {
        let strings = (0...count).map { odd in String((0..<count).map { $0 == odd ? "b" : "a" }) }
        #expect(Set(strings.map { KeyWords(string: $0).low }).count == count + 1)
      }
    }

    /// Feeds its bytes to a hasher in two pieces.
    private struct Pieces: Hashable {
      let bytes: [UInt8]
      var cut = 0

      func hash(into hasher: inout Hasher) {
        for piece in [bytes[..<cut], bytes[cut...]] { piece.withUnsafeBytes { hasher.combine(bytes: $0) } }
      }
    }

    @Test func aHashersStateFollowsFromAllItsBytesAndNothingElse() {
      for count in 0...40 {
        let keys = (0...count).map { odd in Pieces(bytes: (0..<count).map { $0 == odd ? 1 : 0 }) }
        #expect(Set(keys.map { KeyWords(hashing: $0).low }).count == count + 1)
        let cuts = (0...count).map { Pieces(bytes: (0..<count).map(UInt8.init), cut: $0) }
        #expect(Set(cuts.map { KeyWords(hashing: $0).low }).count == 1)
      }
    }

    @Test func classesAndExistentialsAreToldFromOtherTypes() {
      func holdsReference(_ type: Any.Type) -> Bool { TypeKind(of: type) != .other }
      let references: [Any.Type] = [
        Ear.self, AnyObject.self, Any.self, (any TestSupport.Listener).self, (any Holding<Int>).self,
      ]
      let others: [Any.Type] = [String.self, AnyHashable.self, Ear?.self, (Ear, Ear).self]
      #expect(references.allSatisfy(holdsReference))
      #expect(!others.contains(where: holdsReference))
      let ear = Ear()
      #expect(oc_class_of(Unmanaged.passUnretained(ear).toOpaque()) == UnsafeRawPointer(ObjectIdentifier(Ear.self)))
      extendLifetime(ear)
    }

    /// Promise: Keys.
    @Test func hashesDifferBetweenProcesses() async {
      var hashes: Set<[UInt8]?> = []
      for _ in 0..<2 {
        let result = await #expect(processExitsWith: .success, observing: [\.standardOutputContent]) {
          print(oc_hash(1, 0))
        }
        hashes.insert(result?.standardOutputContent)
      }
      #expect(hashes.count == 2)
    }

    @Test func aProgramStartsThoughGetrandomIsRefused() async {
      await #expect(processExitsWith: .success) {
        sandbox_exec_without_getrandom(Bundle.main.bundleURL.appending(path: "observable-bench").path, "--help")
        Issue.record("The program could not be run")
      }
    }

    @Test func anInlineStringIsItsOwnWords() {
      for count in 0...15 {
        let string = String(decoding: (0..<count).map { UInt8(127 - $0 * 8) }, as: UTF8.self)
        #expect(KeyWords(string: string) == KeyWords.reading(string))
      }
      #expect(KeyWords(string: "sixteen-letters!").isBoxed)
    }

    /// Promise: Keys.
    @Test func noOtherScalarEqualsAnASCIIString() {
      let ascii = Set((0..<128).map { String(Unicode.Scalar(UInt8($0))) })
      // Only a scalar that has a decomposition can, and none lies above these planes.
      let twins = (0x80..<0x30000).compactMap(Unicode.Scalar.init).map(String.init).filter(ascii.contains)
      #expect(twins.count == 3)
      for twin in twins { #expect(KeyWords(string: twin) == KeyWords(string: ascii[ascii.firstIndex(of: twin)!])) }
    }
  }
#endif
