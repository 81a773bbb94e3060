/// For a handler that only the main actor will call. `MainActor.assumeIsolated` would ask again for each call, which
/// costs more than the rest of a delivery.
@inlinable @inline(__always)
func assumingMainActor<Value>(_ handler: @escaping @MainActor (AnyObject?, Value) -> Void) -> (AnyObject?, Value) ->
  Void
{
  unsafeBitCast(handler, to: ((AnyObject?, Value) -> Void).self)
}
