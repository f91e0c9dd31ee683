package policy

// Shape is how a change meets the record that is there now.
type Shape string

// The shapes. ShapeNone is for changes that meet no record's text.
const (
	ShapeStaleEdit    Shape = "stale-edit"
	ShapeTakenAddress Shape = "taken-address"
	ShapeReplacesDoc  Shape = "replaces-doc"
	ShapeDelete       Shape = "delete"
	ShapeNewDoc       Shape = "new-doc"
	ShapeCurrentEdit  Shape = "current-edit"
	ShapeNone         Shape = "none"
)

// Shapes lists the shapes; an unknown one reads as the first.
var Shapes = Scale[Shape]{ShapeStaleEdit, ShapeTakenAddress, ShapeReplacesDoc, ShapeDelete, ShapeNewDoc, ShapeCurrentEdit, ShapeNone}

// Act is what an op does to its record, as far as shapes care.
type Act uint8

// The acts. ActOther is any op that needs no base, such as a move.
const (
	ActUpdate Act = iota
	ActStatus
	ActSplice
	ActCreate
	ActDelete
	ActOther
)

// Base is how a change's expected_sha compares with the live sha.
type Base uint8

// The bases.
const (
	BaseStale Base = iota
	BaseUnstated
	BaseCurrent
)

// Edit is what ShapeOf needs to know.
type Edit struct {
	Act        Act
	Base       Base
	Live       bool // a record that is neither deleted nor archived is at the path
	Supersedes bool // the change newly supersedes a live record
}

// ShapeOf gives a change's shape.
func ShapeOf(e Edit) Shape {
	switch {
	case e.Act == ActDelete:
		return ShapeDelete
	case e.Act == ActCreate && e.Live:
		return ShapeTakenAddress
	case e.Supersedes:
		return ShapeReplacesDoc
	case e.Act == ActCreate:
		return ShapeNewDoc
	case !e.Live && e.Act != ActOther:
		return ShapeStaleEdit
	case e.Base == BaseCurrent, e.Base == BaseUnstated && (e.Act == ActSplice || e.Act == ActOther):
		return ShapeCurrentEdit
	default:
		return ShapeStaleEdit
	}
}
