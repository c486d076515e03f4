package schema

// DeepCopy serves each plan, whose CustomizeDiff may set ForceNew. The SDK's walks every field by reflection.
func (m *schemaMap) DeepCopy() schemaMap {
	if *m == nil {
		return nil
	}
	copied := make(schemaMap, len(*m))
	for name, schema := range *m {
		copied[name] = schema.tfwasmCopy()
	}
	return copied
}

func (s *Schema) tfwasmCopy() *Schema {
	if s == nil {
		return nil
	}
	copied := *s
	if element, ok := s.Elem.(*Schema); ok {
		copied.Elem = element.tfwasmCopy()
	} else if element, _ := s.Elem.(*Resource); element != nil {
		resource := *element
		resource.Schema = (*schemaMap)(&element.Schema).DeepCopy()
		copied.Elem = &resource
	}
	return &copied
}
